package dev.gemmgrid.store;

import dev.gemmgrid.spark.FetchFailures;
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
    throw FetchFailures.of(
        this, shuffleId, origin.shuffleServer(), origin.attempt(), origin.partition());
  }
}
