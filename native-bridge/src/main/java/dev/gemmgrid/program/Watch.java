package dev.gemmgrid.program;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * What keeps a rank from hanging. All of its threads wait through one watch, and all stop when one
 * of them fails, when the job is cancelled, or when none has made progress for too long.
 */
public final class Watch {
  private static final long SHORTEST_NAP_NANOS = 10_000;
  private static final long LONGEST_NAP_NANOS = 2_000_000;

  /** Thrown when a rank has made no progress within its deadline. */
  public static final class StalledException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    StalledException(String message) {
      super(message);
    }
  }

  private final Duration deadline;
  private final Runnable throwIfCancelled;
  private final AtomicReference<Throwable> failure = new AtomicReference<>();
  private volatile long lastProgress = System.nanoTime();

  public Watch(Duration deadline, Runnable throwIfCancelled) {
    this.deadline = deadline;
    this.throwIfCancelled = throwIfCancelled;
  }

  public void progress() {
    lastProgress = System.nanoTime();
  }

  /** Stops all waits. Only the first failure is kept, since later ones follow from it. */
  public void fail(Throwable cause) {
    failure.compareAndSet(null, cause);
  }

  /** Throws the first failure, if there is one. */
  public void check() {
    Throwable cause = failure.get();
    if (cause instanceof Error error) {
      throw error;
    } else if (cause instanceof RuntimeException unchecked) {
      throw unchecked;
    } else if (cause != null) {
      throw new DeviceException(cause.toString(), cause);
    }
    throwIfCancelled.run();
  }

  /**
   * Polls until {@code done}, which counts as progress.
   *
   * @param what completes "while waiting for ..."
   */
  public void await(String what, BooleanSupplier done) {
    long start = System.nanoTime();
    check();
    while (!done.getAsBoolean()) {
      check();
      long now = System.nanoTime();
      if (now - lastProgress > deadline.toNanos()) {
        throw new StalledException(
            "No progress for " + deadline.toSeconds() + " s while waiting for " + what);
      }
      // A nap of a small share of the wait so far adds little to it, and costs little CPU.
      LockSupport.parkNanos(
          Math.max(SHORTEST_NAP_NANOS, Math.min(LONGEST_NAP_NANOS, (now - start) / 32)));
    }
    progress();
  }
}
