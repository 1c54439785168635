package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.View;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/**
 * C stays put, 2-D block-cyclic. Panel t of A belongs to grid column t mod q and is broadcast along
 * the rows; panel t of B belongs to grid row t mod p and is broadcast along the columns.
 */
final class Summa extends StripLoop {
  private final Grid grid;
  private final Layout layout;
  private final Indices innerOrder;
  private final Buffer inbox;

  Summa(Product product, Plan plan, int rank) {
    super(product, plan, rank);
    grid = plan.grid();
    layout = Layout.blockCyclic(product, plan);
    long share = Sizes.ceilDiv(plan.panelSize(), plan.ranks());
    innerOrder = innerShares(share).interleaved(share);
    inbox = new Buffer("rows", product.type());
    if (grid.rows() > 1 && grid.cols() > 1) {
      recorder.declare(grid.rowGroup(rank));
      recorder.declare(grid.colGroup(rank));
    }
  }

  @Override
  int strips() {
    return layout.strips(plan.stripSize());
  }

  @Override
  int panels() {
    return Math.toIntExact(Sizes.ceilDiv(product.k(), plan.panelSize()));
  }

  @Override
  View loadA(int strip, int panel, Buffer buffer) {
    Indices inner = inner(panel);
    IntFunction<Tile> tiles = r -> tileOfA(layout.rowsOf(r, strip, plan.stripSize()), inner);
    int owner = panel % grid.cols();
    View a = tiles.apply(rank).viewIn(buffer);
    fromA.fetch(r -> grid.colOf(r) == owner ? tiles.apply(r) : Tile.NOTHING, a);
    collective(new Op.Broadcast(grid.rowGroup(rank), grid.colOf(rank), owner, a));
    return a;
  }

  @Override
  View loadB(int panel, Buffer buffer) {
    Indices inner = inner(panel);
    IntFunction<Tile> tiles = r -> tileOfB(inner, layout.colsOf(r));
    int owner = panel % grid.rows();
    View b = tiles.apply(rank).viewIn(buffer);
    fromB.fetch(r -> grid.rowOf(r) == owner ? tiles.apply(r) : Tile.NOTHING, b);
    collective(new Op.Broadcast(grid.colGroup(rank), grid.rowOf(rank), owner, b));
    return b;
  }

  /** Slabs hold whole rows, so the ranks of a grid row swap columns for an equal share of rows. */
  @Override
  void store(int strip, View c) {
    Group row = grid.rowGroup(rank);
    long first = Sizes.shareStart(c.rows(), grid.colOf(rank), row.size());
    View own = shareOf(c, grid.colOf(rank));
    Indices rows = layout.rowsOf(rank, strip, plan.stripSize()).slice(first, first + own.rows());
    List<Op.Message> sends = new ArrayList<>();
    List<Op.Message> receives = new ArrayList<>();
    long used = 0;
    for (int peer : row.ranks().filter(r -> r != rank).toArray()) {
      View theirs = shareOf(c, grid.colOf(peer));
      View mine = inbox.view(used, own.rows(), layout.colsOf(peer).size());
      used = mine.end();
      if (!theirs.isEmpty()) {
        sends.add(new Op.Message(peer, theirs));
      }
      if (!mine.isEmpty()) {
        receives.add(new Op.Message(peer, mine));
      }
    }
    if (!sends.isEmpty() || !receives.isEmpty()) {
      recorder.add(new Op.Exchange(sends, receives));
    }
    download(own, rows, layout.colsOf(rank));
    receives.forEach(part -> download(part.view(), rows, layout.colsOf(part.peer())));
  }

  private View shareOf(View c, int gridCol) {
    long first = Sizes.shareStart(c.rows(), gridCol, grid.cols());
    return c.rows(first, Sizes.shareStart(c.rows(), gridCol + 1L, grid.cols()) - first);
  }

  private Indices inner(int panel) {
    return innerOrder.slice(panel * plan.panelSize(), (panel + 1L) * plan.panelSize());
  }
}
