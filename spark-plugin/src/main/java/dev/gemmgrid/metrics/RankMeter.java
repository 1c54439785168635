package dev.gemmgrid.metrics;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.util.DoubleAccumulator;
import org.apache.spark.util.LongAccumulator;

/** Counts what the ranks of one stage do. */
public final class RankMeter implements Serializable {
  private static final long serialVersionUID = 1L;

  private final LongAccumulator bytesMoved;
  private final LongAccumulator bytesHidden;
  private final DoubleAccumulator gpuSeconds;
  private final RateAccumulator teraflopsPerSecond = new RateAccumulator();

  public RankMeter(SparkContext context) {
    this.bytesMoved = context.longAccumulator("gemmgrid bytes moved");
    this.bytesHidden = context.longAccumulator("gemmgrid bytes hidden");
    this.gpuSeconds = context.doubleAccumulator("gemmgrid GPU seconds");
    context.register(teraflopsPerSecond, "gemmgrid TFLOP/s");
  }

  /** In a task. */
  public void add(Usage rank) {
    bytesMoved.add(rank.bytesMoved());
    bytesHidden.add(rank.bytesHidden());
    gpuSeconds.add(rank.gpuSeconds());
    teraflopsPerSecond.add(rank);
    Totals.ofExecutor().add(List.of(rank));
  }

  /** On the driver, once the stage has run. */
  public void finish(List<Usage> ranks) {
    Totals.ofApplication().add(ranks);
  }
}
