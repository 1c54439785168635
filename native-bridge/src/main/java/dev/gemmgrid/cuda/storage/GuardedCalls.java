package dev.gemmgrid.cuda.storage;

import dev.gemmgrid.program.DeviceException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Calls cuFile on threads of its own, since nothing interrupts native code. Once a call has missed
 * its deadline, there are no more.
 */
final class GuardedCalls {
  private final Duration deadline;
  private final Executor threads =
      Executors.newCachedThreadPool(
          work -> {
            var thread = new Thread(work, "gemmgrid-cufile");
            thread.setDaemon(true);
            return thread;
          });
  private volatile boolean hasHung;

  GuardedCalls(Duration deadline) {
    this.deadline = deadline;
  }

  /** Any failure is a {@link DeviceException}. */
  <T> T call(Callable<T> work) {
    if (hasHung) {
      throw hung();
    }
    var result = new CompletableFuture<T>();
    threads.execute(
        () -> {
          try {
            result.complete(work.call());
          } catch (Exception | LinkageError failure) {
            result.completeExceptionally(failure);
          }
        });
    try {
      return result.orTimeout(deadline.toMillis(), TimeUnit.MILLISECONDS).join();
    } catch (CompletionException wrapped) {
      Throwable failure = wrapped.getCause();
      if (failure instanceof TimeoutException) {
        hasHung = true;
        throw hung();
      }
      throw failure instanceof DeviceException own
          ? own
          : new DeviceException(String.valueOf(failure), wrapped);
    }
  }

  /** For clean-up, of whose failure nobody could make anything. */
  void attempt(AutoCloseable release) {
    try {
      call(
          () -> {
            release.close();
            return true;
          });
    } catch (DeviceException failure) {
      System.getLogger(GuardedCalls.class.getName())
          .log(System.Logger.Level.DEBUG, "cuFile did not clean up", failure);
    }
  }

  private DeviceException hung() {
    return new DeviceException(
        "a call to cuFile has not returned within " + deadline.toSeconds() + " s");
  }
}
