package dev.gemmgrid.plan;

import dev.gemmgrid.program.Speeds;
import org.jspecify.annotations.Nullable;

/**
 * What the planner knows of the ranks.
 *
 * @param executors how many executors the ranks are on
 * @param memoryBytes the device memory that the smallest rank may use
 * @param barrierRefusal why barrier stages cannot run and what to change, or null if they can
 * @param fullSpeedBytes the size at which a message reaches its link's speed; 0 if it is not known
 * @param isInBarrier whether the job is a barrier stage whatever is chosen for this step
 */
public record Machine(
    int ranks,
    int executors,
    double memoryBytes,
    Speeds speeds,
    @Nullable String barrierRefusal,
    long fullSpeedBytes,
    boolean isInBarrier) {

  public Machine(
      int ranks,
      int executors,
      double memoryBytes,
      Speeds speeds,
      @Nullable String barrierRefusal) {
    this(ranks, executors, memoryBytes, speeds, barrierRefusal, 0, false);
  }

  public Machine withLinks(Speeds newSpeeds, long newFullSpeedBytes) {
    return new Machine(
        ranks, executors, memoryBytes, newSpeeds, barrierRefusal, newFullSpeedBytes, isInBarrier);
  }

  public Machine withMemory(double bytes) {
    return new Machine(
        ranks, executors, bytes, speeds, barrierRefusal, fullSpeedBytes, isInBarrier);
  }

  public Machine inBarrier() {
    return new Machine(ranks, executors, memoryBytes, speeds, barrierRefusal, fullSpeedBytes, true);
  }
}
