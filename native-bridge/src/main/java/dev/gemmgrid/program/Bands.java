package dev.gemmgrid.program;

import java.util.function.Supplier;

/** Shares out the rows of a pass over cells among at most so many threads. */
public record Bands(int threads, Watch watch) {
  /** A few milliseconds of work, after which a pass polls the watch. */
  public static final int CELLS_A_BAND = 1 << 18;

  /** Work on the rows {@code from} up to {@code to}. */
  public interface Band {
    void run(long from, long to);
  }

  public void run(long rows, long cols, Band work) {
    run(rows, cols, () -> work);
  }

  /** Each thread asks for a worker of its own. */
  public void run(long rows, long cols, Supplier<Band> workers) {
    long height = Math.max(1, CELLS_A_BAND / Math.max(1, cols));
    int parts = (int) Math.min(threads, 1 + (rows - 1) / height);
    Workers.run(
        parts,
        watch,
        part -> {
          Band work = workers.get();
          for (long first = part * height; first < rows; first += parts * height) {
            watch.check();
            work.run(first, Math.min(rows, first + height));
            watch.progress();
          }
        });
  }
}
