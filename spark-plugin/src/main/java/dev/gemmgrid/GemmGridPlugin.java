package dev.gemmgrid;

import dev.gemmgrid.cluster.DeviceLifecycle;
import dev.gemmgrid.metrics.DriverMetrics;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;

/**
 * With {@code spark.plugins=dev.gemmgrid.GemmGridPlugin}, each executor sets up CUDA in the
 * background as it starts, which saves the first product a second or two, and frees everything as
 * it stops. It also reports to Spark's metric system. All of gemmgrid works without it.
 */
public final class GemmGridPlugin implements SparkPlugin {
  /** Called by Spark. */
  public GemmGridPlugin() {}

  @Override
  public DriverPlugin driverPlugin() {
    return new DriverMetrics();
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new DeviceLifecycle();
  }
}
