package dev.gemmgrid.plan;

import java.io.Serializable;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * What becomes of the tiles of a step: a formula, whose outputs are stored or else added up.
 *
 * @param results one for each output of the formula, or the one of the reduction
 */
public record Finish(Formula formula, @Nullable Reduction reduction, List<JobMatrix> results)
    implements Serializable {
  /** Stores a product as it is. */
  public static Finish storing(JobMatrix result) {
    return new Finish(Formula.IDENTITY, null, List.of(result));
  }

  /** The results that have a cell for each of the step's. */
  public List<JobMatrix> fullResults() {
    return reduction == null ? results : List.of();
  }

  /** Whether a tile of zeros needs no work at all. */
  public boolean keepsZeros() {
    return reduction == null && formula.keepsZeros();
  }

  public String describe(IntFunction<String> names) {
    String cells = formula.describe(names);
    return reduction == null ? cells : "the " + reduction.describe() + " of " + cells;
  }
}
