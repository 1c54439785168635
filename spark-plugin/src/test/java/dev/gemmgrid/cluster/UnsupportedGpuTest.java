package dev.gemmgrid.cluster;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.LocalSpark;
import dev.gemmgrid.cuda.loader.Toolkit;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An executor that claims a GPU for which its CUDA cannot compile. */
class UnsupportedGpuTest {
  private static final String WHY =
      new Toolkit(13, 0, List.of(75, 90)).mismatch("V100", 70).orElseThrow().toString();

  private final SparkSession spark = LocalSpark.session();
  private final Map<String, Probe> probes = Application.of(spark.sparkContext()).cluster().probes;

  @BeforeEach
  void claimTheGpu() {
    probes.put("driver", new Probe("driver", List.of(), WHY, false, 1L << 30, 1L << 30));
  }

  @AfterEach
  void forgetTheGpu() {
    probes.clear();
  }

  @Test
  void autoTakesTheCpuAndSaysWhy() {
    GridMatrix product = product();
    String plan = product.explainString();
    assertTrue(plan.contains(WHY), plan);
    assertArrayEquals(new double[][] {{5}}, product.toLocal());
  }

  @Test
  void cudaNamesTheJarToUse() {
    assertEquals(
        "backend=cuda was asked for, but there is no GPU: V100 has compute capability 7.0, which is"
            + " too old for CUDA 13.0. Use the jar gemmgrid-cuda12, with the libraries of CUDA 12.",
        assertThrows(GemmGridException.class, product().option("backend", "cuda")::toLocal)
            .getMessage());
  }

  private GridMatrix product() {
    GridMatrix row = GridMatrix.of(spark, new double[][] {{1, 2}});
    return row.multiply(row.transpose());
  }
}
