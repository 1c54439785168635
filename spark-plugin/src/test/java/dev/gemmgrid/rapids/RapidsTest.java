package dev.gemmgrid.rapids;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.LocalSpark;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;

/** Where none of the classes of Spark RAPIDS can be found. */
class RapidsTest {
  private final SparkConf conf =
      new SparkConf(false).set("spark.plugins", "a.Plugin, com.nvidia.spark.SQLPlugin");

  @Test
  void withoutItsPluginNothingIsSharedAndExplainSaysSo() {
    var rows = LocalSpark.session().range(2).selectExpr("array(id) AS values");
    assertEquals(
        "the rows of a DataFrame, by the row path since Spark RAPIDS is not loaded",
        GridMatrix.fromRows(rows, "values").explainString());
    assertNull(Rapids.gpu());
    assertNull(Rapids.pool());
  }

  @Test
  void namesTheMode() {
    assertEquals(
        "Spark RAPIDS is in explainOnly mode",
        Rapids.whyInactive(conf.set("spark.rapids.sql.mode", "EXPLAINONLY")));
  }

  @Test
  void namesTheMethodThatIsMissing() {
    assertEquals(
        "this version of Spark RAPIDS lacks com.nvidia.spark.rapids.ColumnarRdd.convert",
        Rapids.whyInactive(conf));
  }
}
