package dev.gemmgrid.source;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.expr.axis.AxisTags;
import dev.gemmgrid.source.pack.Columns;
import dev.gemmgrid.spark.compat.CatalystCompat;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** What a DataFrame's schema and plan say of a matrix's axes, beyond the ids in its rows. */
record TableAxes(Dataset<Row> data, @Nullable String idColumn, String firstValueColumn) {
  boolean keepsRowOrder() {
    return idColumn != null && AxisTags.isInRowOrder(field(data, idColumn).metadata());
  }

  MatrixSchema restore(MatrixSchema packed) {
    return packed.withAxes(rows(packed.rows()), cols(packed));
  }

  /** The same for entries. */
  static MatrixSchema restoreKeys(
      MatrixSchema packed, Dataset<Row> data, String rowColumn, String colColumn) {
    return packed.withAxes(
        AxisTags.restoreKeys(packed.rows(), field(data, rowColumn).metadata()),
        AxisTags.restoreKeys(packed.cols(), field(data, colColumn).metadata()));
  }

  private Axis rows(Axis packed) {
    if (idColumn == null) {
      return packed.withCaveat(RowOrder.ofPositions(data));
    }
    Columns.Found id = new Columns(data).find(idColumn);
    return AxisTags.restoreRows(
        packed.withCaveat(RowOrder.ofIds(data, id.column())), field(data, idColumn).metadata());
  }

  private Axis cols(MatrixSchema packed) {
    StructField values = field(data, firstValueColumn);
    if (!(values.dataType() instanceof ArrayType)) {
      return packed.cols();
    }
    if (AxisTags.columnType(values.metadata()) != null) {
      requireAlike(data.queryExecution().analyzed(), values);
    }
    return AxisTags.restoreColumns(packed.cols(), values);
  }

  /** A union has the metadata of its first table, whatever the others say. */
  private static void requireAlike(LogicalPlan plan, StructField arrays) {
    StructField[] united = plan instanceof Union ? plan.schema().fields() : new StructField[0];
    for (LogicalPlan child : CatalystCompat.children(plan)) {
      for (int column = 0; column < united.length; column++) {
        if (united[column].metadata().equals(arrays.metadata())
            && !AxisTags.listSameColumns(
                child.schema().fields()[column].metadata(), arrays.metadata())) {
          throw new GemmGridException(
              "The column \"%s\" is a union of arrays whose places stand for different column ids. Unite the matrices' entries instead."
                  .formatted(arrays.name()));
        }
      }
      requireAlike(child, arrays);
    }
  }

  private static StructField field(Dataset<Row> data, String name) {
    return data.schema().apply(new Columns(data).find(name).name());
  }
}
