package dev.gemmgrid;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.cluster.Backend;
import dev.gemmgrid.config.Profile;
import dev.gemmgrid.format.common.Document;
import dev.gemmgrid.ml.PcaEstimator;
import dev.gemmgrid.ml.PcaModel;
import dev.gemmgrid.ml.Projection;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Opens what the first release saved. {@code compatibility/record} wrote the files. */
class ReleasedFilesTest {
  private static final String FOLDER = "src/test/resources/releases/9df85bb/";
  private static final SparkSession SPARK = LocalSpark.session();

  private static final double[][] CELLS = {
    {0.1, -2, 0}, {1e-30, 4.5, 0}, {0, 1.0 / 3, 0}, {0, 0, 0}
  };

  private static final Map<String, List<Object>> ROW_IDS =
      Map.of(
          "positions", List.of(0L, 1L, 2L, 3L),
          "whole", List.of(-7L, 3L, 10L, 5_000_000_000L),
          "text", List.of("007", "=A1", "b, c", "é"));

  private static final Map<String, List<Object>> COLUMN_IDS =
      Map.of("positions", List.of(0L, 1L, 2L), "names", List.of("x", "y z", "2020"));

  @ParameterizedTest
  @CsvSource({
    "positions.parquet,         positions, positions, double",
    "positions.csv,             positions, positions, double",
    "positions.csv.gz,          positions, positions, double",
    "positions.mtx,             positions, positions, double",
    "positions.mtx.gz,          positions, positions, double",
    "positions.npy,             positions, positions, double",
    "positions-floats.parquet,  positions, positions, float",
    "positions-floats.csv,      positions, positions, float",
    "positions-floats.npy,      positions, positions, float",
    "positions-names.parquet,   positions, names,     double",
    "positions-names.csv,       positions, names,     double",
    "whole-ids.parquet,         whole,     positions, double",
    "whole-ids.csv,             whole,     positions, double",
    "whole-ids-floats.parquet,  whole,     positions, float",
    "whole-ids-names.parquet,   whole,     names,     double",
    "whole-ids-names.csv,       whole,     names,     double",
    "text-ids.parquet,          text,      positions, double",
    "text-ids.csv,              text,      positions, double",
    "text-ids-names.parquet,    text,      names,     double",
    "text-ids-names.csv,        text,      names,     double",
    "text-ids-names.csv.gz,     text,      names,     double",
    "text-ids-names.tsv,        text,      names,     double"
  })
  void aMatrixOpensWhole(String file, String rows, String columns, String type) {
    try (GridMatrix matrix = GridMatrix.read(SPARK, FOLDER + file)) {
      assertArrayEquals(type.equals("float") ? roundedToFloats() : CELLS, matrix.toLocal());
      assertEquals(ROW_IDS.get(rows), matrix.rowIds());
      assertEquals(COLUMN_IDS.get(columns), matrix.colIds());
    }
  }

  /** That release wrote positions into Parquet as if they were ids. */
  @Test
  void positionsInParquetStillMeetPositions() {
    try (GridMatrix saved = GridMatrix.read(SPARK, FOLDER + "positions.parquet");
        GridMatrix difference = saved.subtract(GridMatrix.of(SPARK, CELLS))) {
      assertArrayEquals(new double[4][3], difference.toLocal());
    }
  }

  @Test
  void stagesKeepTheirParametersAndMatrices() {
    PcaEstimator estimator = PcaEstimator.load(FOLDER + "pca-estimator");
    assertEquals(1, estimator.getOrDefault(estimator.k()));
    assertEquals("cells", estimator.getOrDefault(estimator.inputCol()));

    PcaModel pca = PcaModel.load(FOLDER + "pca-model");
    assertArrayEquals(new double[] {10, 20}, pca.mean().toArray(), 1e-12);
    assertArrayEquals(new double[] {-0.6, 0.8}, pca.components().toArray(), 1e-12);
    assertArrayEquals(new double[] {1}, pca.varianceRatios().toArray(), 1e-12);
    assertProjected(Projection.load(FOLDER + "projection").transform(pca.transform(table())));
  }

  @Test
  void pipelinesFitAndTransform() {
    assertProjected(PipelineModel.load(FOLDER + "pipeline-model").transform(table()));
    assertProjected(Pipeline.load(FOLDER + "pipeline").fit(table()).transform(table()));
  }

  @Test
  void aProfileKeepsItsFigures() {
    assertEquals(
        new Profile(
            Backend.CPU,
            "CPU",
            2,
            1,
            false,
            8.255630270308402E7,
            null,
            3.119024999999999E-4,
            32768),
        Profile.readFor(Backend.CPU, new Document(FOLDER + "profile.json")));
  }

  /** Its scores on the first component are -5, 5 and 0. */
  private static Dataset<Row> table() {
    return SPARK.sql("VALUES (array(13D, 16D)), (array(7D, 24D)), (array(10D, 20D))").toDF("cells");
  }

  /** relu(score · [0.2, -0.4] + [0.5, 0.25]). */
  private static void assertProjected(Dataset<Row> rows) {
    double[] cells =
        rows.collectAsList().stream()
            .flatMapToDouble(row -> Arrays.stream(row.<Vector>getAs("out").toArray()))
            .toArray();
    assertArrayEquals(new double[] {0, 2.25, 1.5, 0, 0.5, 0.25}, cells, 1e-12);
  }

  private static double[][] roundedToFloats() {
    return Arrays.stream(CELLS)
        .map(row -> Arrays.stream(row).map(cell -> (float) cell).toArray())
        .toArray(double[][]::new);
  }
}
