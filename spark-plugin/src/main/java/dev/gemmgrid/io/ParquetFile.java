package dev.gemmgrid.io;

import static org.apache.spark.sql.functions.array;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import dev.gemmgrid.GemmGridException;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.UserDefinedType;
import org.jspecify.annotations.Nullable;

/** Opens a Parquet file, or a folder of them, with Spark's reader. */
final class ParquetFile {
  /** The key, in an array column's metadata, of the labels of its elements. */
  static final String LABELS = "gemmgrid.columns";

  private static final String VECTORIZED = "spark.sql.parquet.enableVectorizedReader";
  private static final String POSITION = "gemmgrid_position";
  private static final List<DataType> NARROW_TYPES =
      List.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType);

  private ParquetFile() {}

  static MatrixInput open(SparkSession session, Location location, ReadOptions options)
      throws IOException {
    options.allowOnly(FileFormat.PARQUET, "id-column", "columns", "missing");
    ParquetFooter footer = ParquetFooter.read(location);
    Dataset<Row> table = load(session, location, footer);
    List<StructField> fields = List.of(table.schema().fields());
    List<String> names = List.of(table.columns());
    ColumnChooser chooser = new ColumnChooser(location, options, names.size(), names);
    int idColumn = chooser.idColumn(() -> inferIds(location, options, fields, footer));
    List<Integer> chosen = chooser.valueColumns(idColumn);
    List<StructField> values = chosen.stream().map(fields::get).toList();
    checkTypes(location, values);
    values.forEach(field -> checkReadable(session, location, footer, field.name()));
    Double missing = options.missing().orElse(null);
    if (missing == null) {
      checkNoNulls(location, values, footer);
    }

    String description = "Parquet, " + chooser.describe(idColumn, chosen);
    List<Path> files = idColumn == ColumnChooser.NO_IDS ? RowNumbers.files(table) : List.of();
    ParquetFooter.Range range = footer.range();
    String id = null;
    if (idColumn != ColumnChooser.NO_IDS) {
      id = names.get(idColumn);
      if (options.textIds() || NARROW_TYPES.contains(fields.get(idColumn).dataType())) {
        table = table.withColumn(id, column(id).cast(options.textIds() ? "string" : "long"));
      }
    } else if (files.size() > 1) {
      id = POSITION;
      table = table.withColumn(id, RowNumbers.of(table, location, files));
      description += ", rows in the order of the files' names";
    } else if (range != null && options.idColumn().isEmpty()) {
      id = POSITION;
      Column number = col("_metadata.row_index");
      table = table.withColumn(id, number.multiply(range.step()).plus(range.start()));
      description = description.replace("no ids", "ids from pandas' range index");
    }

    table = withNumbers(table, values, missing);
    List<String> valueNames = values.stream().map(StructField::name).toList();
    if (!isVector(values.get(0)) && ColumnChooser.arePositions(valueNames)) {
      Column row = array(valueNames.stream().map(ParquetFile::column).toArray(Column[]::new));
      table = table.withColumn(valueNames.get(0), row);
      valueNames = valueNames.subList(0, 1);
    }
    return new MatrixInput.Rows(table, id, valueNames, labels(values.get(0)), false, description);
  }

  /** Of an array column's elements, if it has any. */
  static @Nullable List<String> labels(StructField values) {
    Metadata metadata = values.metadata();
    return metadata.contains(LABELS) ? List.of(metadata.getStringArray(LABELS)) : null;
  }

  private static Dataset<Row> load(SparkSession session, Location location, ParquetFooter footer) {
    String path = location.path().toString();
    try {
      SQLConf settings = session.sessionState().conf();
      Dataset<Row> table = reader(session).schema(footer.schema(settings)).parquet(path);
      boolean hasVector = Stream.of(table.schema().fields()).anyMatch(ParquetFile::isVector);
      if ((hasVector && !settings.isParquetSchemaMergingEnabled())
          || table.inputFiles().length == 1) {
        return table;
      }
      // One footer lacks a feature that only other files have. A file that is damaged fails later,
      // when it is read.
      DataFrameReader all =
          reader(session).option("mergeSchema", true).option("ignoreCorruptFiles", true);
      return reader(session).schema(all.parquet(path).schema()).parquet(path);
    } catch (Exception e) { // Spark throws checked exceptions that it does not declare.
      throw new GemmGridException("Cannot read %s: %s".formatted(location.name(), reason(e)), e);
    }
  }

  private static DataFrameReader reader(SparkSession session) {
    // The path is known to exist, so brackets and stars in it are no pattern.
    return session.read().option("__globPaths__", false);
  }

  /** Spark's own errors for these name no cause. */
  private static void checkReadable(
      SparkSession session, Location location, ParquetFooter footer, String column) {
    for (ColumnChunkMetaData chunk : footer.chunksOf(column).toList()) {
      CompressionCodecName codec = chunk.getCodec();
      if ((codec == CompressionCodecName.BROTLI || codec == CompressionCodecName.LZO)
          && location
                  .configuration()
                  .getClassByNameOrNull(codec.getHadoopCompressionCodecClassName())
              == null) {
        throw location.error(
            "it is compressed with %s, for which Spark has no codec here. Write it with Snappy or Zstandard."
                .formatted(codec));
      }
      if (chunk.getEncodings().contains(Encoding.BYTE_STREAM_SPLIT)
          && Boolean.parseBoolean(session.conf().get(VECTORIZED))) {
        throw location.error(
            "the column %s is encoded as BYTE_STREAM_SPLIT, which Spark reads only with the setting %s=false."
                .formatted(Words.quote(column), VECTORIZED));
      }
    }
  }

  private static String reason(Exception failure) {
    String reason =
        String.valueOf(ExceptionUtils.getRootCause(failure).getMessage())
            .lines()
            .findFirst()
            .orElse("");
    return reason.contains("Parquet type")
        ? reason
            + " Spark has no such type. In pandas, convert half floats with astype(\"float32\"), and times with to_parquet(coerce_timestamps=\"us\")."
        : reason;
  }

  static int inferIds(
      Location location, ReadOptions options, List<StructField> fields, ParquetFooter footer) {
    List<Integer> index =
        IntStream.range(0, fields.size())
            .filter(column -> footer.indexColumns().contains(fields.get(column).name()))
            .boxed()
            .toList();
    if (index.size() > 1) {
      throw location.error(
          "its pandas index has the columns %s. Choose with the read options id-column and columns."
              .formatted(Words.quote(footer.indexColumns())));
    }
    if (index.size() == 1) {
      return index.get(0);
    }
    if (fields.size() == 2 && isVector(fields.get(0)) != isVector(fields.get(1))) {
      int other = isVector(fields.get(0)) ? 1 : 0;
      DataType type = fields.get(other).dataType();
      // Fractions beside a vector are a target to learn, unless they are called ids.
      boolean fractions = type.equals(DataTypes.DoubleType) || type.equals(DataTypes.FloatType);
      boolean named = ColumnChooser.suggestsIds(fields.get(other).name());
      return named || (!fractions && options.columns().isEmpty()) ? other : ColumnChooser.NO_IDS;
    }
    boolean textFirst = fields.size() > 1 && fields.get(0).dataType().equals(DataTypes.StringType);
    return textFirst ? 0 : ColumnChooser.NO_IDS;
  }

  private static void checkTypes(Location location, List<StructField> values) {
    if (values.size() == 1 && isVector(values.get(0))) {
      return;
    }
    for (StructField field : values) {
      if (!(field.dataType() instanceof NumericType || field.dataType() instanceof BooleanType)) {
        throw location.error(
            "the values must be one array or vector column, or numeric columns, but among %s the column %s is %s. Choose with the read options id-column and columns."
                .formatted(
                    Words.quote(values.stream().map(StructField::name).toList()),
                    Words.quote(field.name()),
                    field.dataType().simpleString()));
      }
    }
  }

  /** Pandas writes each NaN as a null. */
  private static void checkNoNulls(
      Location location, List<StructField> values, ParquetFooter footer) {
    for (StructField field : values) {
      if (footer
          .chunksOf(field.name())
          .anyMatch(
              chunk -> chunk.getPath().size() == 1 && chunk.getStatistics().getNumNulls() > 0)) {
        throw location.error(
            "the column %s has nulls. Give the read option missing=nan or missing=zero, or leave the column out with columns."
                .formatted(Words.quote(field.name())));
      }
    }
  }

  /** Makes numbers of the values' booleans, and of their nulls if a number is given for those. */
  private static Dataset<Row> withNumbers(
      Dataset<Row> table, List<StructField> values, @Nullable Double missing) {
    Map<String, Column> changed = new HashMap<>();
    for (StructField field : values) {
      String name = quoted(field.name());
      DataType type = field.dataType();
      if (type instanceof ArrayType array) {
        number("x", array.elementType(), missing)
            .ifPresent(
                x -> changed.put(field.name(), expr("transform(%s, x -> %s)".formatted(name, x))));
      } else {
        number(name, type, missing).ifPresent(x -> changed.put(field.name(), expr(x)));
      }
    }
    return changed.isEmpty() ? table : table.withColumns(changed);
  }

  /** SQL for a cell as a number, unless it needs no change. */
  private static Optional<String> number(String cell, DataType type, @Nullable Double missing) {
    if (!(type instanceof BooleanType || (type instanceof NumericType && missing != null))) {
      return Optional.empty();
    }
    String cast = type.equals(DataTypes.FloatType) ? "float" : "double";
    String number = "%s(%s)".formatted(cast, cell);
    return Optional.of(
        missing == null ? number : "coalesce(%s, %s('%s'))".formatted(number, cast, missing));
  }

  private static boolean isVector(StructField field) {
    return field.dataType() instanceof ArrayType || field.dataType() instanceof UserDefinedType;
  }

  private static Column column(String name) {
    return col(quoted(name));
  }

  private static String quoted(String name) {
    return '`' + name.replace("`", "``") + '`';
  }
}
