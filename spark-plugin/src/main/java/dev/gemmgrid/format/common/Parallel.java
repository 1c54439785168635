package dev.gemmgrid.format.common;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Looks at many files at once on the driver, since each look at a remote one mostly waits. */
public final class Parallel {
  private static final int THREADS = 16;

  private Parallel() {}

  public interface Look<T, R> {
    R at(T item) throws IOException;
  }

  /** The results in the order of the items, or the failure of the first item that has one. */
  public static <T, R> List<R> map(List<T> items, Look<T, R> look) throws IOException {
    if (items.size() == 1) {
      return List.of(look.at(items.get(0)));
    }
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    try {
      List<R> results = new ArrayList<>();
      for (Future<R> result : items.stream().map(i -> threads.submit(() -> look.at(i))).toList()) {
        results.add(result.get());
      }
      return results;
    } catch (ExecutionException e) {
      return ExceptionUtils.rethrow(e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("the thread was interrupted.");
    } finally {
      threads.shutdownNow();
    }
  }
}
