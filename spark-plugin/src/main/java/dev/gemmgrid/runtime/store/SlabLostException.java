package dev.gemmgrid.runtime.store;

import dev.gemmgrid.runtime.spark.Departures;
import dev.gemmgrid.runtime.spark.Failures;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.FetchFailedException;
import org.jspecify.annotations.Nullable;

/** A slab is not where its handle says. Any thread may throw it. */
public final class SlabLostException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int shuffleId;
  private final Shard.Origin origin;

  SlabLostException(int shuffleId, Shard.Origin origin, String name, @Nullable Throwable cause) {
    super("Block " + name + " is gone from executor " + origin.place().executorId(), cause);
    this.shuffleId = shuffleId;
    this.origin = origin;
  }

  /** Throws what makes Spark rerun the stage that stored the slab. Only on the task's thread. */
  public RuntimeException toFetchFailure() {
    if (SparkEnv.get().mapOutputTracker() instanceof MapOutputTrackerMaster localMode) {
      // Spark drops the block manager that a failure names, and in local mode never takes it back.
      localMode.unregisterAllMapAndMergeOutput(shuffleId);
      throw Failures.undeclared(
          new FetchFailedException(null, shuffleId, -1, -1, 0, getMessage(), this));
    }
    try {
      Departures.reportLostSlab();
    } catch (Exception unreachable) { // Scala throws checked exceptions undeclared.
      addSuppressed(unreachable);
    }
    throw Failures.undeclared(
        new FetchFailedException(
            origin.shuffleServer(),
            shuffleId,
            origin.attempt(),
            origin.partition(),
            0,
            getMessage(),
            this));
  }
}
