package dev.gemmgrid.algorithm;

import dev.gemmgrid.GemmGridException;
import java.util.List;
import java.util.Objects;

/**
 * Plans a search. Its strips are the queries that stay on a device, its bands the corpus rows of a
 * step, and its panels the queries of one GEMM.
 */
final class SearchPlanner {
  /** A tile of scores keeps every SM busy, or stays in a CPU's cache. */
  private static final long GPU_TILE = 16384;

  private static final long CPU_TILE = 1024;
  private static final long BLOCK = 512;

  private final Operation search;
  private final Machine machine;
  private final Choices choices;

  SearchPlanner(Operation search, Machine machine, Choices choices) {
    this.search = search;
    this.machine = machine;
    this.choices = choices;
  }

  Planner.Decision decide() {
    Algorithm algorithm = algorithm();
    long local = Math.max(1, Sizes.ceilDiv(search.m(), machine.ranks()));
    long tile = machine.speeds().tensorCores() ? GPU_TILE : CPU_TILE;
    while (tile > 1
        && passingBytes(band(tile), Math.min(tile, local)) > machine.memoryBytes() / 2) {
      tile /= 2;
    }
    double passing = passingBytes(band(tile), Math.min(tile, local));
    long fitting = (long) ((machine.memoryBytes() - passing) / queryBytes());
    // Shares of rows that stay where they are held may be a little uneven.
    long strip =
        Math.max(1, Objects.requireNonNullElse(choices.stripSize(), Math.min(fitting, 2 * local)));
    double bytes = passing + Math.min(strip, search.m()) * queryBytes();
    if (bytes > machine.memoryBytes()) {
      throw new GemmGridException(
          "Cannot %s: %s.".formatted(search.describe(), Planner.shortage(bytes, machine)));
    }
    long block = Math.min(BLOCK, local);
    var plan =
        new Plan(
            algorithm,
            new Grid(machine.ranks(), 1),
            block,
            Math.max(1, search.n()),
            strip,
            band(tile),
            tile,
            choices.lookahead(),
            false,
            Plan.Shortcut.NONE);
    return new Planner.Decision(
        plan,
        bytes,
        List.of(
            "algorithm: " + algorithm + " (" + algorithm.summary() + ")",
            "steps:     %d x %d (passes over the corpus, bands of %d of its rows)"
                .formatted(
                    Sizes.ceilDiv(local, strip), Sizes.ceilDiv(search.n(), band(tile)), band(tile)),
            "memory:    %s of %s on each device"
                .formatted(Sizes.bytes(bytes), Sizes.bytes(machine.memoryBytes()))));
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
            + (search.a().transposed() || !search.right().transposed() ? 1 : 0);
    return (double) search.k() * search.sums().bytes() * copies
        + 2.0 * Sizes.roundUp(search.k(), SearchLoop.ALIGNMENT)
        + Float.BYTES;
  }
}
