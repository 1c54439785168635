package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.View;
import java.util.function.IntFunction;

/**
 * The rows of A and C stay put. Each rank uploads its share of a panel of B, and the panel is
 * gathered while the last one multiplies. Shares must be equal, so they are padded with zeros.
 */
final class AllGather extends StripLoop {
  private final Layout layout;
  private final long share;
  private final Distribution innerShares;
  private final Indices cols;

  AllGather(Product product, Plan plan, int rank) {
    super(product, plan, rank);
    layout = Layout.byRows(product, plan);
    share = Sizes.ceilDiv(plan.panelSize(), plan.ranks());
    innerShares = innerShares(share);
    // A transposed B is stored by the result's columns, so those are what is shared out.
    long shares = product.b().transposed() ? plan.ranks() : 1;
    cols = Indices.range(0, product.n()).padTo(Sizes.ceilDiv(product.n(), shares) * shares);
  }

  @Override
  int strips() {
    return layout.strips(plan.stripSize());
  }

  @Override
  int panels() {
    return innerShares.stretches(share);
  }

  @Override
  View loadA(int strip, int panel, Buffer buffer) {
    Indices inner = inner(panel);
    IntFunction<Tile> tiles = r -> tileOfA(layout.rowsOf(r, strip, plan.stripSize()), inner);
    View a = tiles.apply(rank).viewIn(buffer);
    fromA.fetch(tiles, a);
    return a;
  }

  @Override
  View loadB(int panel, Buffer buffer) {
    Tile whole = tileOfB(inner(panel), cols);
    var gather = new Op.AllGather(Group.everyone(plan.ranks()), rank, whole.viewIn(buffer));
    long rows = whole.rows().size() / plan.ranks();
    fromB.fetch(
        r -> new Tile(whole.rows().slice(r * rows, (r + 1) * rows), whole.cols()),
        gather.share(rank));
    collective(gather);
    return gather.data();
  }

  @Override
  void store(int strip, View c) {
    download(c, layout.rowsOf(rank, strip, plan.stripSize()), cols);
  }

  private Indices inner(int panel) {
    long length = Math.min(share, innerShares.largest() - panel * share);
    var inner = new Indices.Builder();
    for (int r = 0; r < plan.ranks(); r++) {
      inner.addAll(innerShares.of(r, panel, share).padTo(length));
    }
    return inner.build();
  }
}
