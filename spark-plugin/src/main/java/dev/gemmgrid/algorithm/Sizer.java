package dev.gemmgrid.algorithm;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Chooses the blocks, strips and panels of one algorithm on one grid, to fit a rank's memory. */
final class Sizer {
  /** A strip or panel of this size keeps a GEMM at full speed. */
  private static final long EFFICIENT_SIZE = 4096;

  /** Thin matrices get longer strips and panels, until a step moves about this much. */
  private static final long STEP_BYTES = 256L << 20;

  private static final long LARGEST_BLOCK = 512;

  /** GEMM kernels work on tiles of this size. */
  private static final long ALIGNMENT = 128;

  private final Product product;
  private final Machine machine;
  private final Choices choices;
  private final Algorithm algorithm;
  private final Grid grid;

  Sizer(Product product, Machine machine, Choices choices, Algorithm algorithm, Grid grid) {
    this.product = product;
    this.machine = machine;
    this.choices = choices;
    this.algorithm = algorithm;
    this.grid = grid;
  }

  /** The fastest sizes that fit or, if none do, the smallest. */
  Candidate best() {
    Candidate shape = candidate(1, 1, false);
    long rows = Math.max(1, shape.localRows());
    long inner = Math.max(1, shape.localInner());
    long stepCells = STEP_BYTES / product.type().bytes();
    Long forcedPanel = choices.panelSize() != null ? choices.panelSize() : choices.blockSize();
    long strip = size(choices.stripSize(), rows, stepCells / (inner + shape.localCols()));
    long panel = size(forcedPanel, inner, stepCells / (strip + shape.localCols()));
    Candidate preferred = candidate(strip, panel, strip < rows);
    if (fits(preferred)) {
      return preferred;
    }
    // Memory is short. Shorter panels leave room for longer strips, and each strip reloads B.
    List<Candidate> smaller = new ArrayList<>();
    for (long p = panel; p >= (forcedPanel == null ? 1 : panel); p /= 2) {
      for (boolean keepsB : new boolean[] {true, false}) {
        smaller.add(
            choices.stripSize() != null
                ? candidate(strip, p, keepsB)
                : longestStrip(keepsB ? strip : rows, rows, p, keepsB));
      }
    }
    return smaller.stream()
        .filter(this::fits)
        .min(Comparator.comparingDouble(Sizer::secondsWithSmallGemms))
        .orElse(smaller.get(smaller.size() - 1));
  }

  /** A GEMM loses about half of its speed when its strip or panel is down to one tile. */
  private static double secondsWithSmallGemms(Candidate candidate) {
    Plan plan = candidate.plan();
    return candidate.seconds()
        * (1 + (double) ALIGNMENT / plan.stripSize() + (double) ALIGNMENT / plan.panelSize());
  }

  private Candidate longestStrip(long longest, long rows, long panel, boolean keepsB) {
    long low = 1;
    long high = longest;
    while (low < high) {
      long middle = Sizes.ceilDiv(low + high, 2);
      if (fits(candidate(middle, panel, keepsB))) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return candidate(Math.min(low, evenly(rows, low)), panel, keepsB);
  }

  private boolean fits(Candidate candidate) {
    return candidate.deviceBytes() <= machine.memoryBytes();
  }

  private static long size(@Nullable Long forced, long whole, long wanted) {
    return Math.min(
        whole, forced != null ? forced : evenly(whole, Math.max(EFFICIENT_SIZE, wanted)));
  }

  /** The length of as many equal, aligned pieces as pieces of {@code longest} would make. */
  private static long evenly(long whole, long longest) {
    long equal = Sizes.ceilDiv(whole, Sizes.ceilDiv(whole, longest));
    return Sizes.ceilDiv(equal, ALIGNMENT) * ALIGNMENT;
  }

  private Candidate candidate(long strip, long panel, boolean keepsB) {
    var plan =
        new Plan(
            algorithm,
            grid,
            block(product.m(), grid.rows()),
            block(product.n(), grid.cols()),
            strip,
            panel,
            choices.lookahead(),
            keepsB);
    return new Candidate(product, machine, plan);
  }

  /** Blocks that give each part the same number of them. */
  private long block(long size, int parts) {
    long share = Math.max(1, Sizes.ceilDiv(size, parts));
    return Objects.requireNonNullElse(
        choices.blockSize(), Sizes.ceilDiv(share, Sizes.ceilDiv(share, LARGEST_BLOCK)));
  }
}
