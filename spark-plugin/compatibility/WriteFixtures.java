import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.ml.PcaEstimator;
import dev.gemmgrid.ml.Projection;
import java.io.IOException;
import java.util.List;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.linalg.Matrices;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Saves, through a release's public API, all that ReleasedFilesTest expects to open. */
final class WriteFixtures {
  /** With a row and a column of zeros at the end, which a sparse file shows only in its shape. */
  private static final double[][] DOUBLES = {
    {0.1, -2, 0}, {1e-30, 4.5, 0}, {0, 1.0 / 3, 0}, {0, 0, 0}
  };

  private static final float[][] FLOATS = {
    {0.1f, -2, 0}, {1e-30f, 4.5f, 0}, {0, 1f / 3, 0}, {0, 0, 0}
  };

  private final SparkSession spark;
  private final String folder;

  private WriteFixtures(SparkSession spark, String folder) {
    this.spark = spark;
    this.folder = folder + "/";
  }

  public static void main(String[] arguments) throws IOException {
    try (SparkSession spark =
        SparkSession.builder()
            .master("local[2]")
            .config("spark.log.level", "ERROR")
            .config("spark.ui.enabled", false)
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.sql.shuffle.partitions", 2)
            .config("spark.gemmgrid.backend", "cpu")
            .getOrCreate()) {
      var fixtures = new WriteFixtures(spark, arguments[0]);
      fixtures.matrices();
      fixtures.stages();
    }
  }

  private void matrices() {
    write(GridMatrix.of(spark, DOUBLES), "positions", "parquet csv csv.gz mtx mtx.gz npy");
    write(GridMatrix.of(spark, FLOATS), "positions-floats", "parquet csv npy");

    Dataset<Row> whole = table("-7L", "3L", "10L", "5000000000L");
    write(unnamed(whole, "double"), "whole-ids", "parquet csv");
    write(unnamed(whole, "float"), "whole-ids-floats", "parquet");
    write(named(whole), "whole-ids-names", "parquet csv");

    Dataset<Row> text = table("'007'", "'=A1'", "'b, c'", "'\u00e9'");
    write(unnamed(text, "double"), "text-ids", "parquet csv");
    write(named(text), "text-ids-names", "parquet csv csv.gz tsv");

    // One partition, so that the positions are those of the table's rows.
    GridMatrix withoutIds = GridMatrix.fromRows(whole.coalesce(1), List.of("x", "y z", "2020"));
    write(withoutIds, "positions-names", "parquet csv");
  }

  private Dataset<Row> table(String... ids) {
    String[] rows = new String[ids.length];
    for (int row = 0; row < ids.length; row++) {
      double[] cells = DOUBLES[row];
      rows[row] = "(%s, %sD, %sD, %sD)".formatted(ids[row], cells[0], cells[1], cells[2]);
    }
    return spark.sql("VALUES " + String.join(", ", rows)).toDF("id", "x", "y z", "2020");
  }

  private static GridMatrix named(Dataset<Row> table) {
    return GridMatrix.fromRows(table, "id", List.of("x", "y z", "2020"));
  }

  private static GridMatrix unnamed(Dataset<Row> table, String type) {
    String values = "cast(array(x, `y z`, `2020`) AS array<%s>) AS cells".formatted(type);
    return GridMatrix.fromRows(table.selectExpr("id", values), "id", "cells");
  }

  private void write(GridMatrix matrix, String name, String extensions) {
    for (String extension : extensions.split(" ")) {
      matrix.write(folder + name + "." + extension);
    }
  }

  private void stages() throws IOException {
    Dataset<Row> training =
        spark.sql("VALUES (array(13D, 16D)), (array(7D, 24D)), (array(10D, 20D))").toDF("cells");
    PcaEstimator pca = new PcaEstimator().setK(1).setInputCol("cells").setOutputCol("score");
    Projection projection =
        new Projection(Matrices.dense(1, 2, new double[] {0.2, -0.4}), Vectors.dense(0.5, 0.25))
            .setActivation("relu")
            .setInputCol("score")
            .setOutputCol("out");
    Pipeline pipeline = new Pipeline().setStages(new PipelineStage[] {pca, projection});
    pca.save(folder + "pca-estimator");
    pca.fit(training).save(folder + "pca-model");
    projection.save(folder + "projection");
    pipeline.save(folder + "pipeline");
    pipeline.fit(training).save(folder + "pipeline-model");
  }
}
