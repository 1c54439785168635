package dev.gemmgrid.metrics;

import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.PluginContext;

/** Shows the whole application's sums in the driver's metric system. */
public final class DriverMetrics implements DriverPlugin {
  @Override
  public void registerMetrics(String appId, PluginContext context) {
    Totals.startOnDriver(context.metricRegistry());
  }
}
