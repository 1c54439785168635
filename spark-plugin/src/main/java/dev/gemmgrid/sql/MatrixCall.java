package dev.gemmgrid.sql;

import dev.gemmgrid.catalog.CallOptions;
import dev.gemmgrid.sql.plan.Computation;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** A call that makes a matrix, and gives it in some form. */
record MatrixCall(MatrixTerm matrix, MatrixForm form) implements Computation {
  /** Whether its rows are the cells, so that a call around it can take the matrix instead. */
  boolean isMatrix() {
    return form == MatrixForm.ROWS || form == MatrixForm.ENTRIES || form == MatrixForm.COLUMNS;
  }

  @Override
  public boolean hasAxes() {
    return isMatrix();
  }

  @Override
  public StructType schema() {
    return form.schema(matrix);
  }

  @Override
  public Dataset<Row> run(SparkSession session, List<Dataset<Row>> inputs) {
    try (var matrices = new CallMatrices(session, inputs)) {
      return form.of(matrices.of(matrix), matrix, session);
    }
  }

  @Override
  public String describe() {
    return matrix.describe() + " as " + CallOptions.word(form);
  }
}
