package dev.gemmgrid.plan;

import dev.gemmgrid.program.Score;
import java.io.Serializable;

/**
 * Makes an operation a search: of each row of its product, only the best cells are kept, as {@link
 * dev.gemmgrid.kernel.keepbest.KeepBestStep} lists them.
 *
 * @param threshold the lowest score that counts
 * @param capacity how many are kept
 */
public record Ranking(Score score, double threshold, int capacity) implements Serializable {
  /** The columns of the result. */
  public int width() {
    return 1 + 2 * capacity;
  }
}
