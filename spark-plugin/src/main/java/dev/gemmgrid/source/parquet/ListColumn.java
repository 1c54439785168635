package dev.gemmgrid.source.parquet;

import static dev.gemmgrid.source.parquet.DamageException.check;

import dev.gemmgrid.program.ElementType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.crypto.ParquetCryptoRuntimeException;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.FileMetaData.EncryptionType;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import shaded.parquet.org.apache.thrift.TException;

/**
 * What a footer says of a column of lists.
 *
 * @param presentLevel the definition level of a value that is there
 * @param chunks one for each row group that has rows and that Spark assigns to the split
 */
record ListColumn(int presentLevel, List<Chunk> chunks) {
  private static final String ENCRYPTED = "the file is encrypted";
  private static final String NO_FOOTER = "it has no valid Parquet footer";

  /** The column's part of a row group. */
  record Chunk(ColumnChunkMetaData metadata, long rows) {
    /** Without levels, headers or compression. */
    long valueBytes(ElementType type) {
      return metadata.getValueCount() * type.bytes();
    }
  }

  static ListColumn read(
      PartitionedFile split, Configuration settings, String name, ElementType type)
      throws IOException {
    HadoopInputFile file = HadoopInputFile.fromPath(split.toPath(), settings);
    ParquetMetadata footer = footer(file, split, settings);
    ColumnDescriptor leaf = leaf(footer.getFileMetaData().getSchema(), name, type);
    List<Chunk> chunks = new ArrayList<>();
    for (BlockMetaData group : footer.getBlocks()) {
      if (group.getRowCount() != 0) {
        chunks.add(new Chunk(chunk(group, leaf, file.getLength()), group.getRowCount()));
      }
    }
    return new ListColumn(leaf.getMaxDefinitionLevel(), chunks);
  }

  private static ParquetMetadata footer(
      HadoopInputFile file, PartitionedFile split, Configuration settings) throws IOException {
    ParquetMetadata footer;
    try (var reader =
        ParquetFileReader.open(
            file,
            HadoopReadOptions.builder(settings, split.toPath())
                .withRange(split.start(), split.start() + split.length())
                .build())) {
      footer = reader.getFooter();
    } catch (ParquetCryptoRuntimeException e) {
      throw new NotCopyableException(ENCRYPTED);
    } catch (SecurityException denied) {
      throw denied;
    } catch (RuntimeException e) {
      throw new DamageException(NO_FOOTER, e);
    } catch (IOException e) {
      if (e.getCause() instanceof TException) {
        throw new DamageException(NO_FOOTER, e);
      }
      throw e;
    }
    if (footer.getFileMetaData().getEncryptionType() != EncryptionType.UNENCRYPTED) {
      throw new NotCopyableException(ENCRYPTED);
    }
    return footer;
  }

  private static ColumnDescriptor leaf(MessageType schema, String name, ElementType type) {
    List<ColumnDescriptor> leaves =
        schema.getColumns().stream()
            .filter(leaf -> leaf.getPath()[0].equalsIgnoreCase(name))
            .toList();
    if (leaves.size() != 1 || !isList(schema, leaves.get(0), name, type)) {
      throw new NotCopyableException("a file's column differs from the DataFrame's");
    }
    return leaves.get(0);
  }

  /** A list group around a repeated number, or around a repeated group around a number. */
  private static boolean isList(
      MessageType schema, ColumnDescriptor leaf, String name, ElementType type) {
    String[] path = leaf.getPath();
    PrimitiveTypeName number =
        type == ElementType.FP64 ? PrimitiveTypeName.DOUBLE : PrimitiveTypeName.FLOAT;
    // By the format's rules for old files, a repeated group with one of these names is a struct.
    boolean wrapped = path.length == 3 && !List.of("array", name + "_tuple").contains(path[1]);
    return (path.length == 2 || wrapped)
        && path[0].equals(name)
        && LogicalTypeAnnotation.listType().equals(schema.getType(name).getLogicalTypeAnnotation())
        && schema.getType(path[0], path[1]).isRepetition(Type.Repetition.REPEATED)
        && leaf.getMaxRepetitionLevel() == 1
        && leaf.getPrimitiveType().getPrimitiveTypeName() == number;
  }

  private static ColumnChunkMetaData chunk(
      BlockMetaData group, ColumnDescriptor leaf, long fileBytes) {
    ColumnChunkMetaData chunk =
        group.getColumns().stream()
            .filter(column -> Arrays.equals(column.getPath().toArray(), leaf.getPath()))
            .findFirst()
            .orElseThrow(() -> new DamageException("a row group lacks the column"));
    long start = chunk.getStartingPos();
    check(
        start > 0 && chunk.getTotalSize() > 0 && chunk.getTotalSize() <= fileBytes - start,
        "a column chunk lies outside the file");
    return chunk;
  }
}
