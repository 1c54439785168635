package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Speeds;
import java.util.stream.DoubleStream;

/** A plan, with what its busiest rank is expected to hold and move, if the operands lie evenly. */
record Candidate(Product product, Machine machine, Plan plan) {
  /** What a barrier stage takes beyond an ordinary one. */
  private static final double BARRIER_SECONDS = 0.02;

  /** Spark's block transfer, which brings a broadcast's operands from other executors. */
  private static final double FETCHED_BYTES_A_SECOND = 0.7e9;

  long localRows() {
    return plan.algorithm().splitsInner()
        ? product.m()
        : dealt(product.m(), plan.blockRows(), plan.grid().rows());
  }

  long localCols() {
    return dealt(product.n(), plan.blockCols(), plan.grid().cols());
  }

  long localInner() {
    return plan.algorithm().splitsInner() ? Sizes.ceilDiv(product.k(), plan.ranks()) : product.k();
  }

  private static long dealt(long size, long block, int parts) {
    return Math.min(size, Sizes.ceilDiv(Sizes.ceilDiv(size, block), parts) * block);
  }

  long strips() {
    return Math.max(1, Sizes.ceilDiv(localRows(), plan.stripSize()));
  }

  long panels() {
    return Math.max(1, Sizes.ceilDiv(localInner(), plan.panelSize()));
  }

  /** How often B is loaded. */
  private long passes() {
    return plan.keepsB() ? 1 : strips();
  }

  double deviceBytes() {
    double strip = Math.min(plan.stripSize(), localRows());
    double panel = Math.min(plan.panelSize(), localInner());
    long depth = plan.lookahead() + 1L;
    double tilesOfA = Math.min(depth, strips() * panels()) * strip * panel;
    double tilesOfB = Math.min(depth, passes() * panels()) * panel * localCols();
    double stripOfC = strip * localCols();
    double cells =
        tilesOfA
            + (plan.keepsB() ? (double) localInner() * localCols() : tilesOfB)
            + Math.min(strips(), 1 + Sizes.ceilDiv(plan.lookahead(), panels())) * stripOfC;
    if (plan.algorithm().needsBarrier() && plan.ranks() > 1) {
      // Tiles pass through an outbox and an inbox on their way between ranks.
      cells += 2 * (tilesOfA + tilesOfB) + (plan.grid().cols() > 1 ? stripOfC : 0);
    }
    return cells * product.type().bytes();
  }

  double uploadedBytes() {
    double sharesOfB = plan.algorithm().needsBarrier() ? plan.ranks() : 1;
    return bytesOfA() / plan.ranks() + passes() * bytesOfB() / sharesOfB;
  }

  double downloadedBytes() {
    return bytesOfC() / plan.ranks();
  }

  /** What a rank receives from other ranks or, in a broadcast, fetches from other executors. */
  double receivedBytes() {
    Grid grid = plan.grid();
    double elsewhere = 1 - 1.0 / plan.ranks();
    double exchangeOfA = elsewhere * bytesOfA() / plan.ranks();
    double exchangeOfB = elsewhere * passes() * bytesOfB() / plan.ranks();
    boolean transposeA = product.a().transposed();
    boolean transposeB = product.b().transposed();
    return switch (plan.algorithm()) {
      case BROADCAST ->
          (1 - 1.0 / machine.executors()) * (bytesOfB() + (transposeA ? bytesOfA() : 0));
      case ALL_GATHER ->
          elsewhere * passes() * bytesOfB()
              + (transposeA ? exchangeOfA : 0)
              + (transposeB ? exchangeOfB : 0);
      case SUMMA ->
          exchangeOfA
              + exchangeOfB
              + (1 - 1.0 / grid.cols()) * (bytesOfA() / grid.rows() + downloadedBytes())
              + (1 - 1.0 / grid.rows()) * passes() * bytesOfB() / grid.cols();
      case REDUCE_SCATTER, ALL_REDUCE ->
          (plan.algorithm() == Algorithm.ALL_REDUCE ? 2 : 1) * elsewhere * bytesOfC()
              + (transposeA ? 0 : exchangeOfA)
              + (transposeB ? exchangeOfB : 0);
    };
  }

  /** The busiest lane's time, and as much of the others' as the first and last step expose. */
  double seconds() {
    Speeds speeds = machine.speeds();
    double steps = (double) strips() * panels();
    double network =
        plan.algorithm().needsBarrier()
            ? receivedBytes() / speeds.linkBytes() + communications() * speeds.latency()
            : receivedBytes() / FETCHED_BYTES_A_SECOND;
    double[] lanes = {
      2.0 * localRows() * localCols() * localInner() / speeds.flops(),
      uploadedBytes() / speeds.hostBytes(),
      downloadedBytes() / speeds.hostBytes(),
      network
    };
    double busiest = DoubleStream.of(lanes).max().orElseThrow();
    double others = DoubleStream.of(lanes).sum() - busiest;
    return busiest
        + others / (plan.lookahead() == 0 ? 1 : Math.min(steps, 4))
        + (plan.algorithm().needsBarrier() ? BARRIER_SECONDS : 0);
  }

  private double communications() {
    double loadsOfA = (double) strips() * panels();
    double loadsOfB = (double) passes() * panels();
    return plan.ranks() == 1
        ? 0
        : switch (plan.algorithm()) {
          case BROADCAST -> 0;
          case ALL_GATHER -> (product.a().transposed() ? loadsOfA : 0) + loadsOfB;
          case SUMMA -> 2 * (loadsOfA + loadsOfB) + strips();
          case REDUCE_SCATTER, ALL_REDUCE -> (product.a().transposed() ? 0 : loadsOfA) + strips();
        };
  }

  double bytesOfA() {
    return (double) product.m() * product.k() * product.type().bytes();
  }

  double bytesOfB() {
    return (double) product.k() * product.n() * product.type().bytes();
  }

  double bytesOfC() {
    return (double) product.m() * product.n() * product.type().bytes();
  }
}
