package dev.gemmgrid.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.LocalSpark;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.program.Speeds;
import dev.gemmgrid.tools.KnownGpu;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Plans, and never runs, for an executor that claims GPUs of some models. */
class GpuPlanTest {
  private final SparkSession spark = LocalSpark.session();
  private final Cluster cluster = Application.of(spark.sparkContext()).cluster();

  @AfterEach
  void forgetTheGpus() {
    cluster.probes.clear();
  }

  @Test
  void theSlowestGpuSetsThePace() {
    claim(KnownGpu.H100, KnownGpu.T4);
    var request = new Cluster.Request(null, null, false, Duration.ofMinutes(1));
    assertEquals(Speeds.of(KnownGpu.T4.spec(), 2), cluster.assignment(request).machine().speeds());
  }

  @ParameterizedTest
  @EnumSource
  void statisticsOfFloatsTakePanelsWhereFp64IsSlow(KnownGpu gpu) {
    claim(gpu);
    GridMatrix x = floats(1024);
    for (GridMatrix statistic : List.of(x.gram(), x.covariance(), x.correlation())) {
      assertEquals(gpu.spec().hasSlowFp64(), takesPanels(statistic));
    }
  }

  @Test
  void notIfFp64WasAskedForOrTheMatrixIsNarrow() {
    claim(KnownGpu.A10G);
    GridMatrix x = floats(1024);
    assertFalse(takesPanels(x.gram().option("precision", "fp64")));
    assertFalse(takesPanels(x.covariance().option("float-panels", "off")));
    assertFalse(takesPanels(x.transpose().multiply(x).option("precision", "fp64")));
    assertFalse(takesPanels(floats(16).gram()));
  }

  /** The unit tests have the preset for CUDA 12. */
  @Test
  void explainSpeaksOfEmulationOnlyForLargeProductsInFp64() {
    claim(KnownGpu.A10G);
    GridMatrix x = GridMatrix.random(spark, 2000, 300, 1);
    String plan = x.gram().explainString();
    assertTrue(plan.contains("doubles:   not emulated, since that needs the jar"), plan);
    for (GridMatrix other :
        List.of(
            x.gram().option("fp64-emulation", "off"),
            x.gram().option("precision", "fp32"),
            floats(1024).gram(),
            floats(16).gram())) {
      assertFalse(other.explainString().contains("doubles:"));
    }
  }

  private void claim(KnownGpu... models) {
    List<Gpu> gpus =
        IntStream.range(0, models.length)
            .mapToObj(n -> new Gpu(n, "GPU-" + n, models[n].name(), 10L << 30, models[n].spec()))
            .toList();
    cluster.probes.put("driver", new Probe("driver", gpus, "", false, 1L << 30, 1L << 30));
  }

  private GridMatrix floats(int cols) {
    return GridMatrix.random(spark, 2000, cols, 1).abs().option("result.type", "fp32");
  }

  private static boolean takesPanels(GridMatrix statistic) {
    String plan = statistic.explainString();
    assertTrue(plan.contains("in fp64"), plan);
    return plan.contains("floats:    multiplied in FP32");
  }
}
