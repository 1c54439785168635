package dev.gemmgrid.rapids;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Asks the real {@code ColumnarRdd} for batches, which are planned but never computed. A driver
 * needs no GPU for that, so it gets the SQL rules of Spark RAPIDS without its executor's plugin.
 */
class ColumnarBatchesTest {
  private static SparkSession spark;
  private static String file;

  @BeforeAll
  static void start(@TempDir Path folder) {
    spark =
        SparkSession.builder()
            .master("local[2]")
            .config("spark.ui.enabled", "false")
            .config("spark.sql.extensions", "com.nvidia.spark.rapids.SQLExecPlugin")
            .getOrCreate();
    file = folder.resolve("rows.parquet").toString();
    sessionWith(Map.of("spark.rapids.sql.enabled", "false"))
        .range(10)
        .selectExpr("array(double(id), 2d) AS values", "id")
        .write()
        .parquet(file);
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @Test
  void aScanOfArraysEndsOnTheGpu() {
    assertTables(spark.read().parquet(file).select("values", "id"));
  }

  @Test
  void anArrayOfNumericColumnsEndsOnTheGpu() {
    assertTables(spark.read().parquet(file).selectExpr("array(double(id), double(id) / 2)", "id"));
  }

  @Test
  void aQueryThatEndsOnTheCpuIsToldApart() {
    SparkSession session = sessionWith(Map.of("spark.rapids.sql.exec.ProjectExec", "false"));
    assertNull(ColumnarBatches.of(session.read().parquet(file).selectExpr("array(double(id))")));
  }

  /** The shuffle has to run before the last stage is planned, so it is kept on the CPU. */
  @Test
  void anAdaptivePlanCanEndOnTheGpu() {
    SparkSession session =
        sessionWith(
            Map.of(
                "spark.rapids.sql.exec.RangeExec", "false",
                "spark.rapids.sql.exec.ShuffleExchangeExec", "false"));
    assertTables(session.range(10).repartition(3).selectExpr("array(double(id))", "id"));
  }

  private static SparkSession sessionWith(Map<String, String> settings) {
    SparkSession session = spark.newSession();
    settings.forEach(session.conf()::set);
    return session;
  }

  private static void assertTables(Dataset<Row> query) {
    RDD<?> tables = ColumnarBatches.of(query);
    assertNotNull(tables, () -> query.rdd().toDebugString());
    assertEquals("ai.rapids.cudf.Table", tables.elementClassTag().runtimeClass().getName());
  }
}
