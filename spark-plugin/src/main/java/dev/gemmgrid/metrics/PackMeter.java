package dev.gemmgrid.metrics;

import java.io.Serializable;
import org.apache.spark.SparkContext;
import org.apache.spark.util.LongAccumulator;

/**
 * Counts what one pack stage stores. Spark's UI shows an accumulator's sum, so each has its own.
 */
public final class PackMeter implements Serializable {
  private static final long serialVersionUID = 1L;

  private final LongAccumulator bytes;

  public PackMeter(SparkContext context) {
    this.bytes = context.longAccumulator("gemmgrid bytes packed");
  }

  /** In a task. */
  public void add(long packedBytes) {
    bytes.add(packedBytes);
    Totals.ofExecutor().addPacked(packedBytes);
  }

  /** On the driver, once the stage has run. */
  public void finish() {
    Totals.ofApplication().addPacked(bytes.sum());
  }
}
