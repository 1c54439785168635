package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.View;
import java.util.function.IntFunction;

/**
 * Reduce-scatter and all-reduce. A and B stay put, split along the inner axis. Each rank computes
 * its part of the sum for a whole strip of C, which is added up while the next strip multiplies.
 */
final class SplitInner extends StripLoop {
  private final Distribution innerShares;
  private final Indices cols;
  private final long stripSize;

  SplitInner(Product product, Plan plan, int rank) {
    super(product, plan, rank);
    innerShares = innerShares(plan.panelSize());
    cols = Indices.range(0, product.n());
    stripSize = inEqualShares(plan.stripSize());
  }

  @Override
  int strips() {
    return Math.toIntExact(Sizes.ceilDiv(product.m(), stripSize));
  }

  @Override
  int panels() {
    return innerShares.stretches(plan.panelSize());
  }

  @Override
  View loadA(int strip, int panel, Buffer buffer) {
    Indices rows = rows(strip);
    Indices padded = rows.padTo(inEqualShares(rows.size()));
    IntFunction<Tile> tiles = r -> tileOfA(padded, innerShares.of(r, panel, plan.panelSize()));
    View a = tiles.apply(rank).viewIn(buffer);
    fromA.fetch(tiles, a);
    return a;
  }

  @Override
  View loadB(int panel, Buffer buffer) {
    IntFunction<Tile> tiles = r -> tileOfB(innerShares.of(r, panel, plan.panelSize()), cols);
    View b = tiles.apply(rank).viewIn(buffer);
    fromB.fetch(tiles, b);
    return b;
  }

  @Override
  void store(int strip, View c) {
    Group everyone = Group.everyone(plan.ranks());
    Op.Collective sum =
        plan.algorithm() == Algorithm.ALL_REDUCE
            ? new Op.AllReduce(everyone, c)
            : new Op.ReduceScatter(everyone, rank, c);
    collective(sum);
    View share = sum.share(rank);
    Indices rows = rows(strip).slice(rank * share.rows(), (rank + 1) * share.rows());
    download(share.rows(0, rows.size()), rows, cols);
  }

  private Indices rows(int strip) {
    return Indices.range(strip * stripSize, Math.min(product.m(), (strip + 1L) * stripSize));
  }

  private long inEqualShares(long rows) {
    return Sizes.ceilDiv(rows, plan.ranks()) * plan.ranks();
  }
}
