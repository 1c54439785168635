package dev.gemmgrid.ml;

import java.util.Arrays;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.linalg.Vector;

/** Between MLlib's local types and arrays of rows. */
final class LocalArrays {
  private LocalArrays() {}

  static double[][] of(Matrix matrix) {
    double[][] rows = new double[matrix.numRows()][matrix.numCols()];
    for (int row = 0; row < rows.length; row++) {
      for (int col = 0; col < rows[row].length; col++) {
        rows[row][col] = matrix.apply(row, col);
      }
    }
    return rows;
  }

  static double[][] of(Vector row) {
    return new double[][] {row.toArray()};
  }

  static DenseMatrix matrix(double[][] rows) {
    double[] values = Arrays.stream(rows).flatMapToDouble(Arrays::stream).toArray();
    return new DenseMatrix(rows.length, rows[0].length, values, /* isTransposed= */ true);
  }
}
