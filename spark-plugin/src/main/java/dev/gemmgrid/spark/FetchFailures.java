package dev.gemmgrid.spark;

import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.storage.BlockManagerId;

/** Makes Spark run a task of an earlier stage again. */
public final class FetchFailures {
  private FetchFailures() {}

  /** Throws it, for the loss of what that task has stored. Only on a task's thread. */
  public static RuntimeException of(
      RuntimeException loss, int shuffleId, BlockManagerId server, long attempt, int partition) {
    if (SparkEnv.get().mapOutputTracker() instanceof MapOutputTrackerMaster localMode) {
      // Spark drops the block manager that a failure names, and in local mode never takes it back.
      localMode.unregisterAllMapAndMergeOutput(shuffleId);
      throw Failures.undeclared(
          new FetchFailedException(null, shuffleId, -1, -1, 0, loss.getMessage(), loss));
    }
    try {
      Departures.reportLostSlab();
    } catch (Exception unreachable) { // Scala throws checked exceptions undeclared.
      loss.addSuppressed(unreachable);
    }
    throw Failures.undeclared(
        new FetchFailedException(
            server, shuffleId, attempt, partition, 0, loss.getMessage(), loss));
  }
}
