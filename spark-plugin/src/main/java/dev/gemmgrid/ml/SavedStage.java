package dev.gemmgrid.ml;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.format.common.Document;
import org.apache.spark.ml.linalg.DenseMatrix;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.sql.SparkSession;

/** The folder of a saved stage. */
record SavedStage(SparkSession session, String path) {
  static final String VERSION_KEY = "gemmgridFormat";

  /** Goes up with any change that an older release would misread. */
  static final int VERSION = 1;

  Document metadataFile() {
    return new Document(
        path + "/metadata/part-00000", session.sparkContext().hadoopConfiguration());
  }

  String matrixPath(String name) {
    return path + "/" + name + ".npy";
  }

  DenseMatrix matrix(String name) {
    return LocalArrays.matrix(rows(name));
  }

  DenseVector vector(String name) {
    return new DenseVector(rows(name)[0]);
  }

  private double[][] rows(String name) {
    try (GridMatrix matrix = GridMatrix.read(session, matrixPath(name))) {
      return matrix.toLocal();
    }
  }
}
