package dev.gemmgrid.ml;

import dev.gemmgrid.runtime.AppendedColumn;
import dev.gemmgrid.runtime.Cellwise;
import dev.gemmgrid.runtime.Expression;
import dev.gemmgrid.runtime.MatMul;
import dev.gemmgrid.runtime.Sources;
import dev.gemmgrid.scalar.ScalarFunction;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** The function {@code activation((x - mean) * weights + bias)} of a row x. */
record Layer(
    @Nullable Vector mean, Matrix weights, @Nullable Vector bias, ScalarFunction activation) {

  Dataset<Row> appendTo(Dataset<Row> data, VectorColumns columns) {
    columns.append(data.schema(), weights.numCols());
    StructField output = columns.outputField(weights.numCols());
    if (!data.isStreaming() && data.queryExecution().toRdd().getNumPartitions() > 0) {
      return AppendedColumn.of(data, columns.input(), this::ofMatrix, output);
    }
    return StreamingLayer.append(this, data, columns.input(), output);
  }

  private Expression ofMatrix(Expression rows) {
    Expression centered =
        mean == null ? rows : Cellwise.of(ScalarFunction.SUBTRACT, rows, row(mean, rows));
    Expression product = MatMul.of(centered, Sources.local(rows.session(), Cells.of(weights)));
    Expression sum =
        bias == null ? product : Cellwise.of(ScalarFunction.ADD, product, row(bias, rows));
    return (activation == ScalarFunction.CAST ? sum : Cellwise.of(activation, sum))
        .withOption("result.type", "fp64");
  }

  private static Expression row(Vector vector, Expression partner) {
    return Sources.local(partner.session(), Cells.of(vector));
  }
}
