package dev.gemmgrid.io;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gemmgrid.GemmGridException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.hadoop.Footer;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetToSparkSchemaConverter;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * What the footer of a data set's largest file says.
 *
 * @param indexColumns those that hold a pandas index
 * @param range a pandas index that has no column, unless it only counts this file's rows from 0
 * @param chunks of every row group, by the name of their column
 */
record ParquetFooter(
    Footer whole,
    List<String> indexColumns,
    @Nullable Range range,
    Map<String, List<ColumnChunkMetaData>> chunks) {
  /** The ids {@code start}, {@code start + step} and so on. */
  record Range(long start, long step) {}

  static ParquetFooter read(Location location) throws IOException {
    return read(location, largestFile(location));
  }

  static ParquetFooter read(Location location, FileStatus file) throws IOException {
    ParquetMetadata footer = footer(location, file);
    List<String> indexColumns = new ArrayList<>();
    Range range = null;
    String pandas = footer.getFileMetaData().getKeyValueMetaData().get("pandas");
    if (pandas != null) {
      for (JsonNode index : new ObjectMapper().readTree(pandas).path("index_columns")) {
        if (index.isTextual()) {
          indexColumns.add(index.asText());
        } else {
          range = range(index, countRows(footer));
        }
      }
    }
    return new ParquetFooter(
        new Footer(file.getPath(), footer),
        indexColumns,
        range,
        footer.getBlocks().stream()
            .flatMap(group -> group.getColumns().stream())
            .collect(Collectors.groupingBy(chunk -> chunk.getPath().toArray()[0])));
  }

  /** As in pandas, a range of another length is left over from an earlier table. */
  private static @Nullable Range range(JsonNode index, long rows) {
    long start = index.path("start").asLong(0);
    long step = index.path("step").asLong(1);
    boolean fits = step != 0 && -Math.floorDiv(start - index.path("stop").asLong(), step) == rows;
    return fits && (start != 0 || step != 1) ? new Range(start, step) : null;
  }

  /** As Spark would infer it, but without its job. */
  StructType schema(SQLConf settings) {
    return ParquetFileFormat.readSchemaFromFooter(
        whole, new ParquetToSparkSchemaConverter(settings));
  }

  /** The chunks of a table's column, or of its elements. */
  Stream<ColumnChunkMetaData> chunksOf(String column) {
    return chunks.getOrDefault(column, List.of()).stream();
  }

  /** Spark takes a file without a byte for one without rows. */
  static long countRows(Location folder, Path path) throws IOException {
    FileStatus file = folder.fileSystem().getFileStatus(path);
    return file.getLen() == 0 ? 0 : countRows(footer(folder, file));
  }

  private static long countRows(ParquetMetadata footer) {
    return footer.getBlocks().stream().mapToLong(BlockMetaData::getRowCount).sum();
  }

  /** Spark too skips names that start with _ or a dot. */
  static boolean isData(Path path) {
    return !path.getName().matches("\\..*|_[^=]*");
  }

  private static ParquetMetadata footer(Location location, FileStatus file) throws IOException {
    Configuration settings = location.configuration();
    try (ParquetFileReader reader =
        ParquetFileReader.open(
            HadoopInputFile.fromStatus(file, settings),
            HadoopReadOptions.builder(settings, file.getPath()).build())) {
      return reader.getFooter();
    } catch (RuntimeException e) {
      throw new GemmGridException(
          "%s: %s is not a Parquet file, or is truncated."
              .formatted(location.name(), file.getPath().getName()),
          e);
    } catch (OutOfMemoryError e) { // Thrift allocates each list at the length that it claims.
      throw new GemmGridException(
          "%s: the footer of %s is damaged, or too large for the heap."
              .formatted(location.name(), file.getPath().getName()),
          e);
    }
  }

  /** Of the first folder that has data files. */
  private static FileStatus largestFile(Location location) throws IOException {
    FileSystem files = location.fileSystem();
    Deque<FileStatus> pending = new ArrayDeque<>(List.of(files.getFileStatus(location.path())));
    while (!pending.isEmpty()) {
      FileStatus next = pending.pop();
      if (next.isFile()) {
        return next;
      }
      FileStatus[] children = files.listStatus(next.getPath(), ParquetFooter::isData);
      Arrays.sort(children, (a, b) -> Long.compare(size(a), size(b)));
      Arrays.stream(children).forEach(pending::push);
    }
    throw location.error("the folder has no Parquet files.");
  }

  private static long size(FileStatus status) {
    return status.isFile() ? status.getLen() : -1;
  }
}
