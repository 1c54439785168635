package dev.gemmgrid.sink;

import dev.gemmgrid.exec.Actions;
import dev.gemmgrid.exec.Lease;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.source.Sources;
import dev.gemmgrid.spark.Failures;
import dev.gemmgrid.spark.compat.SparkCompat;
import dev.gemmgrid.store.Partitions;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.VectorUDT;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.types.StructField;

/** Puts the rows of a result beside those of the DataFrame it came from, without a shuffle. */
public final class AppendedColumn {
  private static final VectorUDT VECTORS = new VectorUDT();

  private AppendedColumn() {}

  /**
   * Computes the column, and returns the DataFrame with it.
   *
   * @param compute from the input column's matrix to one of doubles with the same rows
   * @param output a field of {@code ml} vectors
   */
  public static Dataset<Row> of(
      Dataset<Row> data, String input, UnaryOperator<Expression> compute, StructField output) {
    // Rows are paired by position, and a query need not give them in the same order twice.
    Dataset<Row> fixed = data.localCheckpoint(/* eager= */ false);
    Expression matrix = Sources.rows(fixed, null, List.of(input));
    Expression result = compute.apply(matrix);
    try (Lease unused = new Lease(result)) {
      Dataset<Row> computed =
          Failures.unwrapped(
              () -> {
                Partitions partitions = Actions.slabs(matrix).store().partitions();
                return new Output(result, /* keepsSlabs= */ true)
                    .rowsCutAs(Objects.requireNonNull(partitions));
              });
      JavaRDD<InternalRow> both =
          rowsOf(fixed).zip(rowsOf(computed)).map(pair -> append(pair._1(), pair._2()));
      return SparkCompat.dataFrame(data.sparkSession(), both.rdd(), data.schema().add(output));
    }
  }

  private static JavaRDD<InternalRow> rowsOf(Dataset<Row> data) {
    return data.queryExecution().toRdd().toJavaRDD();
  }

  private static InternalRow append(InternalRow row, InternalRow idAndValues) {
    Vector vector = Vectors.dense(idAndValues.getArray(1).toDoubleArray());
    return new JoinedRow(row, new GenericInternalRow(new Object[] {VECTORS.serialize(vector)}));
  }
}
