package dev.gemmgrid.sql;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.types.DataTypes.IntegerType;
import static org.apache.spark.sql.types.DataTypes.StringType;
import static org.apache.spark.sql.types.DataTypes.createArrayType;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.ProductReport;
import dev.gemmgrid.expr.axis.Ids;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.FractionalType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Results, in the schemas that were promised during analysis. */
final class ResultTables {
  static final StructType REPORT =
      new StructType()
          .add("algorithm", StringType, false)
          .add("backend", StringType, false)
          .add("device", StringType, false)
          .add("precision", StringType, false)
          .add("ranks", IntegerType, false)
          .add("grid_rows", IntegerType, false)
          .add("grid_cols", IntegerType, false)
          .add("hidden_share", DataTypes.DoubleType, false)
          .add("fallback_reason", StringType, true)
          .add("steps", createArrayType(StringType, false), false)
          .add("summary", StringType, false);

  private ResultTables() {}

  static Dataset<Row> report(SparkSession session, ProductReport report) {
    return oneRow(
        session,
        REPORT,
        report.algorithm(),
        report.backend(),
        report.device(),
        report.precision(),
        report.ranks(),
        report.gridRows(),
        report.gridCols(),
        report.hiddenShare(),
        report.fallbackReason().orElse(null),
        report.steps().toArray(),
        report.toString());
  }

  static Dataset<Row> oneRow(SparkSession session, StructType schema, @Nullable Object... values) {
    return session.createDataFrame(List.of(RowFactory.create(values)), schema);
  }

  /**
   * Types can differ from those promised where they depend on the data, as a sum's ids do, or on a
   * setting that has changed since.
   */
  static Dataset<Row> conformed(Dataset<Row> result, StructType promised) {
    String[] names =
        IntStream.range(0, promised.size()).mapToObj(at -> "c" + at).toArray(String[]::new);
    Column[] columns = new Column[names.length];
    for (int at = 0; at < names.length; at++) {
      DataType found = result.schema().fields()[at].dataType();
      DataType wanted = promised.fields()[at].dataType();
      if (!found.sameType(wanted) && !holdsCells(found, wanted)) {
        requireWhole(Ids.isWhole(found), wanted);
      }
      Column column = found.sameType(wanted) ? col(names[at]) : col(names[at]).cast(wanted);
      columns[at] = column.as(names[at], result.schema().fields()[at].metadata());
    }
    return result.toDF(names).select(columns);
  }

  /** The same for one id, as a {@code Row} holds it. */
  static Object conformed(Object id, DataType promised) {
    boolean isWhole =
        id instanceof Long || id instanceof Integer || id instanceof Short || id instanceof Byte;
    if (!isWhole && !Ids.isWhole(promised)) {
      return id;
    }
    requireWhole(isWhole, promised);
    Number number = (Number) id;
    if (promised.equals(DataTypes.LongType)) {
      return number.longValue();
    } else if (promised.equals(IntegerType)) {
      return number.intValue();
    } else if (promised.equals(DataTypes.ShortType)) {
      return number.shortValue();
    }
    return number.byteValue();
  }

  private static boolean holdsCells(DataType found, DataType wanted) {
    if (found instanceof ArrayType a && wanted instanceof ArrayType b) {
      return holdsCells(a.elementType(), b.elementType());
    }
    return found instanceof FractionalType && wanted instanceof FractionalType;
  }

  private static void requireWhole(boolean foundWhole, DataType wanted) {
    if (!foundWhole || !Ids.isWhole(wanted)) {
      throw new GemmGridException(
          "The result's ids should have the left operand's type, %s, but do not. In a sum, put the matrix of one row on the right. A result that is cached or stored as rows loses its column ids, so keep its entries."
              .formatted(wanted.simpleString()));
    }
  }
}
