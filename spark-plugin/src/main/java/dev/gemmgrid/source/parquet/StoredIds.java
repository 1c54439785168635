package dev.gemmgrid.source.parquet;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.ColumnReader;
import org.apache.parquet.column.impl.ColumnReaderImpl;
import org.apache.parquet.column.page.PageReadStore;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.util.HadoopInputFile;
import org.apache.parquet.io.api.PrimitiveConverter;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntLogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Ids of the usual types, decoded by parquet-java. A scan of Spark's for them alone would cost the
 * driver another broadcast of Hadoop's settings, and each task another reader.
 */
record StoredIds(String column, DataType type) implements IdSource {
  private static final Map<DataType, PrimitiveTypeName> STORED_AS =
      Map.of(
          DataTypes.LongType, PrimitiveTypeName.INT64,
          DataTypes.IntegerType, PrimitiveTypeName.INT32,
          DataTypes.StringType, PrimitiveTypeName.BINARY);
  private static final String DIFFERS = "a file's id column differs from the DataFrame's";
  private static final String UNREADABLE = "its ids cannot be decoded";

  static boolean decodes(DataType type) {
    return STORED_AS.containsKey(type);
  }

  @Override
  public Cursor open(PartitionedFile split, Configuration settings, TaskContext task)
      throws IOException {
    var reader =
        ParquetFileReader.open(
            HadoopInputFile.fromPath(split.toPath(), settings),
            HadoopReadOptions.builder(settings, split.toPath())
                .withRange(split.start(), split.start() + split.length())
                .usePageChecksumVerification()
                .build());
    try {
      PrimitiveType field = field(reader.getFileMetaData().getSchema());
      var alone = new MessageType("ids", field);
      reader.setRequestedSchema(alone);
      return new Groups(reader, alone.getColumns().get(0), decoder(field));
    } catch (RuntimeException failure) {
      reader.close();
      throw failure;
    }
  }

  private PrimitiveType field(MessageType schema) {
    List<Type> fields =
        schema.getFields().stream().filter(f -> f.getName().equalsIgnoreCase(column)).toList();
    if (fields.size() != 1
        || !fields.get(0).getName().equals(column)
        || !fields.get(0).isPrimitive()
        || fields.get(0).isRepetition(Type.Repetition.REPEATED)) {
      throw new NotCopyableException(DIFFERS);
    }
    return fields.get(0).asPrimitiveType();
  }

  private Function<ColumnReader, Object> decoder(PrimitiveType field) {
    PrimitiveTypeName stored = field.getPrimitiveTypeName();
    if (type.equals(DataTypes.LongType)
        && field.getLogicalTypeAnnotation() instanceof IntLogicalTypeAnnotation whole
        && whole.getBitWidth() == Integer.SIZE
        && !whole.isSigned()) {
      return values -> Integer.toUnsignedLong(values.getInteger());
    }
    if (stored != STORED_AS.get(type)) {
      throw new NotCopyableException(DIFFERS);
    }
    return switch (stored) {
      case INT64 -> ColumnReader::getLong;
      case INT32 -> ColumnReader::getInteger;
      default -> values -> UTF8String.fromBytes(values.getBinary().getBytes());
    };
  }

  private static final class Groups implements Cursor {
    private final ParquetFileReader reader;
    private final ColumnDescriptor column;
    private final Function<ColumnReader, Object> decoder;
    private @Nullable ColumnReader values;
    private long left;

    Groups(
        ParquetFileReader reader, ColumnDescriptor column, Function<ColumnReader, Object> decoder) {
      this.reader = reader;
      this.column = column;
      this.decoder = decoder;
    }

    @Override
    public boolean hasNext() throws IOException {
      if (left > 0) {
        return true;
      }
      try {
        PageReadStore group = reader.readNextRowGroup(); // It skips those without rows.
        if (group != null) {
          var unused = new PrimitiveConverter() {};
          values = new ColumnReaderImpl(column, group.getPageReader(column), unused, null);
          left = group.getRowCount();
        }
      } catch (RuntimeException e) {
        throw new DamageException(UNREADABLE, e);
      }
      return left > 0;
    }

    @Override
    public @Nullable Object next() {
      ColumnReader present = Objects.requireNonNull(values);
      try {
        boolean isNull = present.getCurrentDefinitionLevel() < column.getMaxDefinitionLevel();
        Object id = isNull ? null : decoder.apply(present);
        present.consume();
        left--;
        return id;
      } catch (RuntimeException e) {
        throw new DamageException(UNREADABLE, e);
      }
    }

    @Override
    public void close() throws IOException {
      reader.close();
    }
  }
}
