package dev.gemmgrid.metrics;

import com.codahale.metrics.Counter;
import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.List;
import java.util.concurrent.atomic.DoubleAdder;

/** The sums that the plugin shows in Spark's metric system, from its start on. */
public final class Totals {
  private static volatile Totals ofExecutor = new Totals();
  private static volatile Totals ofApplication = new Totals();

  private final Counter bytesPacked = new Counter();
  private final Counter bytesMoved = new Counter();
  private final Counter bytesHidden = new Counter();
  private final DoubleAdder flops = new DoubleAdder();
  private final DoubleAdder gpuSeconds = new DoubleAdder();
  private volatile double teraflopsPerSecond;

  private Totals() {}

  /** Starts this executor's sums. */
  public static void startOnExecutor(MetricRegistry registry) {
    ofExecutor = new Totals().register(registry, "");
  }

  /** Starts the driver's. Their names differ, since a local master has both under one prefix. */
  public static void startOnDriver(MetricRegistry registry) {
    ofApplication = new Totals().register(registry, "application.");
  }

  static Totals ofExecutor() {
    return ofExecutor;
  }

  static Totals ofApplication() {
    return ofApplication;
  }

  void addPacked(long bytes) {
    bytesPacked.inc(bytes);
  }

  /** Of ranks that ran side by side. */
  void add(List<Usage> ranks) {
    for (Usage rank : ranks) {
      bytesMoved.inc(rank.bytesMoved());
      bytesHidden.inc(rank.bytesHidden());
      flops.add(rank.flops());
      gpuSeconds.add(rank.gpuSeconds());
    }
    teraflopsPerSecond = ranks.stream().mapToDouble(Usage::teraflopsPerSecond).sum();
  }

  private Totals register(MetricRegistry registry, String prefix) {
    registry.register(prefix + "bytesPacked", bytesPacked);
    registry.register(prefix + "bytesMoved", bytesMoved);
    registry.register(prefix + "bytesHidden", bytesHidden);
    registry.register(prefix + "flops", (Gauge<Double>) flops::sum);
    registry.register(prefix + "gpuSeconds", (Gauge<Double>) gpuSeconds::sum);
    registry.register(prefix + "tflopsPerSecond", (Gauge<Double>) () -> teraflopsPerSecond);
    return this;
  }
}
