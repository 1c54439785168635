package dev.gemmgrid.op.topk;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.Algorithm;
import dev.gemmgrid.plan.Choices;
import dev.gemmgrid.plan.Decision;
import dev.gemmgrid.plan.Machine;
import dev.gemmgrid.plan.Plan;
import java.util.List;
import java.util.Objects;

/**
 * Plans a search. Its strips are the queries that stay on a device, its bands the corpus rows of a
 * step, and its panels the queries of one GEMM.
 */
public final class SearchPlanner {
  /** A tile of scores keeps every SM busy, or stays in a CPU's cache. */
  private static final long GPU_TILE = 16384;

  private static final long CPU_TILE = 1024;
  private static final long BLOCK = 512;

  private final BestRows search;
  private final Machine machine;
  private final Choices choices;

  public SearchPlanner(BestRows search, Machine machine, Choices choices) {
    this.search = search;
    this.machine = machine;
    this.choices = choices;
  }

  public Decision decide() {
    Algorithm algorithm = algorithm();
    long local = Math.max(1, Sizes.ceilDiv(search.m(), machine.ranks()));
    long tile = machine.speeds().tensorCores() ? GPU_TILE : CPU_TILE;
    while (tile > 1
        && passingBytes(band(tile), Math.min(tile, local)) > machine.memoryBytes() / 2) {
      tile /= 2;
    }
    long band = band(tile);
    double passing = passingBytes(band(tile), Math.min(tile, local));
    long fitting = (long) ((machine.memoryBytes() - passing) / queryBytes());
    // Shares of rows that stay where they are held may be a little uneven.
    long strip =
        Math.max(1, Objects.requireNonNullElse(choices.stripSize(), Math.min(fitting, 2 * local)));
    double bytes = passing + Math.min(strip, search.m()) * queryBytes();
    Decision.requireRoom(search, bytes, machine);
    long block = Math.min(BLOCK, local);
    return new Decision(
        Plan.byRows(
            algorithm, machine.ranks(), block, strip, band(tile), tile, choices.lookahead()),
        bytes,
        () ->
            List.of(
                "algorithm: " + algorithm + " (" + algorithm.summary() + ")",
                "steps:     %d x %d (passes over the corpus, bands of %d of its rows)"
                    .formatted(Sizes.ceilDiv(local, strip), Sizes.ceilDiv(search.n(), band), band),
                Decision.memoryLine(bytes, machine)));
  }

  private Algorithm algorithm() {
    Algorithm forced = choices.algorithm();
    if (forced == Algorithm.ALL_GATHER && machine.barrierRefusal() != null) {
      throw new GemmGridException(
          "Cannot search with algorithm=all-gather: " + machine.barrierRefusal() + ".");
    } else if (forced == Algorithm.ALL_GATHER || forced == Algorithm.BROADCAST) {
      return forced;
    }
    // The others may be the session's choice for products.
    return machine.ranks() == 1 || machine.barrierRefusal() != null
        ? Algorithm.BROADCAST
        : Algorithm.ALL_GATHER;
  }

  private long band(long tile) {
    return Math.max(1, Math.min(search.n(), Objects.requireNonNullElse(choices.panelSize(), tile)));
  }

  private double passingBytes(long band, long queries) {
    return (choices.lookahead() + 1.0) * (band + machine.ranks()) * rowBytes()
        + (double) band * queries * Short.BYTES;
  }

  private double queryBytes() {
    return rowBytes() + (double) search.result().cols() * Double.BYTES;
  }

  /** Exact, on its way between ranks or sideways, rough, and its norm. */
  private double rowBytes() {
    int copies =
        (machine.ranks() > 1 ? 3 : 1)
            + (search.queries().operand().transposed() || !search.corpus().operand().transposed()
                ? 1
                : 0);
    int computing = Math.max(search.queries().formulaBytes(), search.corpus().formulaBytes());
    return (double) search.k() * (search.sums().bytes() * copies + computing * (copies + 4))
        + 2.0 * Sizes.roundUp(search.k(), SearchLoop.ALIGNMENT)
        + Float.BYTES;
  }
}
