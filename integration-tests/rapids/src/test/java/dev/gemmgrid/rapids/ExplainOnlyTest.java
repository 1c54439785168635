package dev.gemmgrid.rapids;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.GridMatrix;
import java.net.URL;
import java.nio.file.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.MutableURLClassLoader;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Both plugins in one application, where Spark RAPIDS plans every query but runs none. */
class ExplainOnlyTest {
  private static final String ROW_PATH =
      "by the row path since Spark RAPIDS is in explainOnly mode";

  private static SparkSession spark;

  @BeforeAll
  static void start() {
    // As under spark-submit: Spark RAPIDS adds its classes for this version of Spark to it.
    Thread thread = Thread.currentThread();
    thread.setContextClassLoader(
        new MutableURLClassLoader(new URL[0], thread.getContextClassLoader()));
    spark =
        SparkSession.builder()
            .master("local[2]")
            .config("spark.ui.enabled", "false")
            .config("spark.plugins", "com.nvidia.spark.SQLPlugin,dev.gemmgrid.GemmGridPlugin")
            .config("spark.rapids.sql.mode", "explainOnly")
            .config("spark.gemmgrid.backend", "cpu")
            .getOrCreate();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @Test
  void sparkRapidsTakesPartInPlanning() {
    String rule = spark.sessionState().columnarRules().head().getClass().getName();
    assertEquals("com.nvidia.spark.rapids.ColumnarOverrideRules", rule);
  }

  @ParameterizedTest
  @ValueSource(strings = {"summa", "all-gather", "reduce-scatter", "all-reduce", "broadcast"})
  void multipliesByTheRowPath(String algorithm) {
    var rows = spark.range(3).selectExpr("id", "array(double(id), id - 5d) AS values");
    GridMatrix x = GridMatrix.fromRows(rows.repartition(2), "id", "values");
    GridMatrix product =
        x.multiply(x.transpose()).option("algorithm", algorithm).option("ranks", 2);
    assertArrayEquals(new double[][] {{25, 20, 15}, {20, 17, 14}, {15, 14, 13}}, product.toLocal());
    assertEquals(algorithm, product.report().algorithm());
    assertEquals("cpu", product.report().backend());
    assertTrue(product.explainString().contains(ROW_PATH), product.explainString());
  }

  @Test
  void aResultGoesThroughSqlAndParquetAndBack(@TempDir Path folder) {
    GridMatrix a = GridMatrix.of(spark, new double[][] {{1, 2}, {3, 4}});
    String path = folder.resolve("square.parquet").toString();
    a.multiply(a).toRows().where("id >= 0").write().parquet(path);
    GridMatrix back = GridMatrix.read(spark, path);
    assertArrayEquals(new double[][] {{7, 10}, {15, 22}}, back.toLocal());
    assertTrue(back.explainString().endsWith("(pages copied), " + ROW_PATH), back.explainString());
  }
}
