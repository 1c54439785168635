package dev.gemmgrid.format.parquet;

import static org.apache.spark.sql.functions.col;

import dev.gemmgrid.format.common.DroppedIds;
import dev.gemmgrid.format.common.FileFormat;
import dev.gemmgrid.format.common.InputFile;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.MatrixInput;
import dev.gemmgrid.format.common.MetadataKeys;
import dev.gemmgrid.format.common.NumberType;
import dev.gemmgrid.format.common.ValueRules;
import dev.gemmgrid.format.common.Words;
import dev.gemmgrid.format.text.ColumnChooser;
import dev.gemmgrid.format.text.ReadOptions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.UserDefinedType;
import org.jspecify.annotations.Nullable;

/**
 * The columns of a DataFrame that make up a matrix, as the read options or their types choose them.
 *
 * @param ids null if there are none
 */
public record TableColumns(
    Location location,
    ReadOptions options,
    @Nullable StructField ids,
    List<StructField> values,
    String description) {
  private static final String POSITION = "gemmgrid_position";
  private static final List<DataType> NARROW_TYPES =
      List.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType);

  /** The index columns are those that pandas has marked. */
  public static TableColumns choose(
      Location location, ReadOptions options, List<StructField> all, List<String> indexColumns) {
    options.allowOnly(FileFormat.PARQUET, "id-column", "columns", "group-column", "missing");
    String group = options.groupColumn().orElse(null);
    List<StructField> fields = all.stream().filter(field -> !field.name().equals(group)).toList();
    if (group != null && fields.size() == all.size()) {
      throw location.error("it has no column %s to group by.".formatted(Words.quote(group)));
    }
    List<String> names = fields.stream().map(StructField::name).toList();
    ColumnChooser chooser = new ColumnChooser(location, options, names.size(), names);
    int idColumn = chooser.idColumn(() -> inferIds(location, options, fields, indexColumns));
    List<Integer> chosen = chooser.valueColumns(idColumn);
    return new TableColumns(
        location,
        options,
        idColumn == ColumnChooser.NO_IDS ? null : fields.get(idColumn),
        chosen.stream().map(fields::get).toList(),
        chooser.describe(idColumn, chosen));
  }

  /** Of an array column's elements, if it has any. */
  public static @Nullable List<String> labels(StructField values) {
    Metadata metadata = values.metadata();
    return metadata.contains(MetadataKeys.COLUMNS)
        ? List.of(metadata.getStringArray(MetadataKeys.COLUMNS))
        : null;
  }

  /** The names of all the columns that are read. */
  List<String> names() {
    Stream<String> own =
        Stream.concat(Stream.ofNullable(ids), values.stream()).map(StructField::name);
    return Stream.concat(own, options.groupColumn().stream()).toList();
  }

  /** Whether the ids are the index of a pandas frame, which has these index columns. */
  public boolean hasIndex(List<String> indexColumns) {
    return ids != null && indexColumns.contains(ids.name());
  }

  public void checkTypes() {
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

  /**
   * The matrix in a DataFrame that has these columns.
   *
   * @param rowNumbers what stands in for ids where there are none, if anything does
   * @param stored the columns whose numbers Spark has no type for
   */
  public MatrixInput.Rows input(
      Dataset<Row> data,
      @Nullable Column rowNumbers,
      MatrixInput.RowIds rowIds,
      Map<String, NumberType> stored,
      String how,
      List<InputFile> files) {
    Dataset<Row> table = data;
    String id = null;
    if (ids != null) {
      id = ids.name();
      boolean isOurs = ids.metadata().contains(MetadataKeys.KIND);
      if (options.textIds() || (NARROW_TYPES.contains(ids.dataType()) && !isOurs)) {
        table = table.withColumn(id, column(id).cast(options.textIds() ? "string" : "long"));
      }
    } else if (rowNumbers != null) {
      id = POSITION;
      table = table.withColumn(id, rowNumbers);
    }
    List<String> names = values.stream().map(StructField::name).toList();
    Map<String, NumberType> own = new HashMap<>(stored);
    own.keySet().retainAll(Set.copyOf(names));
    var rules =
        new ValueRules(
            options.missing().orElse(null),
            own,
            !isVector(values.get(0)) && ColumnChooser.arePositions(names));
    return new MatrixInput.Rows(
        table, id, rowIds, names, rules, false, DroppedIds.NONE, how, files, List.of());
  }

  private static int inferIds(
      Location location, ReadOptions options, List<StructField> fields, List<String> indexColumns) {
    List<Integer> index =
        IntStream.range(0, fields.size())
            .filter(column -> indexColumns.contains(fields.get(column).name()))
            .boxed()
            .toList();
    if (index.size() > 1) {
      throw location.error(
          "its pandas index has the columns %s. Choose with the read options id-column and columns."
              .formatted(Words.quote(indexColumns)));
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
