package dev.gemmgrid.sql;

import dev.gemmgrid.GridMatrix;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The matrices of one run of a call. Equal terms are one matrix, so X'X packs X once. */
final class CallMatrices implements MatrixTerm.Scope, AutoCloseable {
  private final SparkSession session;
  private final List<Dataset<Row>> inputs;
  private final Map<MatrixTerm, Object> built = new HashMap<>();

  CallMatrices(SparkSession session, List<Dataset<Row>> inputs) {
    this.session = session;
    this.inputs = inputs;
  }

  @Override
  public SparkSession session() {
    return session;
  }

  @Override
  public Dataset<Row> input(int number) {
    return inputs.get(number);
  }

  @Override
  public Object value(MatrixTerm term) {
    Object value = built.get(term);
    if (value == null) {
      value = term.build(this);
      built.put(term, value);
    }
    return value;
  }

  GridMatrix of(MatrixTerm matrix) {
    return (GridMatrix) value(matrix);
  }

  @Override
  public void close() {
    for (Object value : built.values()) {
      if (value instanceof GridMatrix matrix) {
        matrix.close();
      }
    }
  }
}
