package dev.gemmgrid.sql;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.types.DataTypes.DoubleType;
import static org.apache.spark.sql.types.DataTypes.LongType;
import static org.apache.spark.sql.types.DataTypes.StringType;
import static org.apache.spark.sql.types.DataTypes.createArrayType;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.catalog.MatrixType;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** The values of the option {@code output}: what a function gives of its matrix. */
enum MatrixForm {
  ROWS,
  ENTRIES,
  COLUMNS,
  SHAPE,
  ROW_IDS,
  COLUMN_IDS,
  NORM,
  PLAN,
  REPORT;

  /** Only the forms that hold ids or cells ask for the matrix's type. */
  StructType schema(MatrixTerm matrix) {
    var none = new StructType();
    StructType position = none.add("position", LongType, false);
    return switch (this) {
      case ROWS, ENTRIES, COLUMNS -> ofCells(matrix.type());
      case SHAPE -> none.add("num_rows", LongType, false).add("num_cols", LongType, false);
      case ROW_IDS -> position.add("id", matrix.type().rows().type(), false);
      case COLUMN_IDS -> position.add("id", matrix.type().cols().type(), false);
      case NORM -> none.add("norm", DoubleType, false);
      case PLAN -> none.add("plan", StringType, false);
      case REPORT -> ResultTables.REPORT;
    };
  }

  private StructType ofCells(MatrixType type) {
    if (this == ENTRIES) {
      return new StructType()
          .add("row", type.rows().type(), false)
          .add("col", type.cols().type(), false)
          .add("value", type.valueType(), false);
    }
    StructType id = new StructType().add("id", type.rows().type(), false);
    return this == COLUMNS
        ? withNamedColumns(id, type)
        : id.add(
            "values", createArrayType(type.valueType(), false), false, type.cols().asColumns());
  }

  Dataset<Row> of(GridMatrix matrix, MatrixTerm term, SparkSession session) {
    StructType schema = schema(term);
    return switch (this) {
      case ROWS -> ResultTables.conformed(matrix.toRows(), schema);
      case ENTRIES -> ResultTables.conformed(matrix.toEntries(), schema);
      case COLUMNS -> ResultTables.conformed(spread(matrix, term.type().cols().names()), schema);
      case SHAPE -> ResultTables.oneRow(session, schema, matrix.numRows(), matrix.numCols());
      case ROW_IDS -> numbered(session, matrix.rowIds(), schema);
      case COLUMN_IDS -> numbered(session, matrix.colIds(), schema);
      case NORM -> ResultTables.oneRow(session, schema, matrix.norm());
      case PLAN -> ResultTables.oneRow(session, schema, matrix.explainString());
      case REPORT -> ResultTables.report(session, matrix.report());
    };
  }

  private static StructType withNamedColumns(StructType id, MatrixType type) {
    if (type.cols().names().isEmpty()) {
      throw new GemmGridException(
          "The output columns needs a result whose columns have names, which come from array('x', 'y', ...).");
    }
    StructType schema = id;
    for (String name : type.cols().names()) {
      schema = schema.add(name, type.valueType(), false);
    }
    return schema;
  }

  private static Dataset<Row> spread(GridMatrix matrix, List<String> names) {
    if (!matrix.colIds().equals(names)) {
      throw new GemmGridException(
          "The result has other columns than its left operand's, so its output must be rows or entries.");
    }
    Stream<Column> cells = IntStream.range(0, names.size()).mapToObj(col("values")::getItem);
    return matrix
        .toRows()
        .select(Stream.concat(Stream.of(col("id")), cells).toArray(Column[]::new));
  }

  private static Dataset<Row> numbered(SparkSession session, List<Object> ids, StructType schema) {
    List<Row> rows =
        IntStream.range(0, ids.size())
            .mapToObj(
                at ->
                    RowFactory.create(
                        (long) at,
                        ResultTables.conformed(ids.get(at), schema.fields()[1].dataType())))
            .toList();
    return session.createDataFrame(rows, schema);
  }
}
