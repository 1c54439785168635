package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Speeds;
import org.jspecify.annotations.Nullable;

/**
 * What the planner knows of the ranks.
 *
 * @param executors how many executors the ranks are on
 * @param memoryBytes the device memory that the smallest rank may use
 * @param barrierRefusal why barrier stages cannot run and what to change, or null if they can
 */
public record Machine(
    int ranks, int executors, double memoryBytes, Speeds speeds, @Nullable String barrierRefusal) {

  public Machine withMemory(double bytes) {
    return new Machine(ranks, executors, bytes, speeds, barrierRefusal);
  }
}
