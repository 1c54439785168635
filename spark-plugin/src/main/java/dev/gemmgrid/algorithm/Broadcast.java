package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.View;

/**
 * The rows of A and C stay put, and each rank reads all of B from the host, which fetches what it
 * lacks. Ranks never talk to each other, so they need no barrier stage.
 */
final class Broadcast extends StripLoop {
  private final Layout layout;

  Broadcast(Product product, Plan plan, int rank) {
    super(product, plan, rank);
    layout = Layout.byRows(product, plan);
  }

  @Override
  int strips() {
    return Math.toIntExact(Sizes.ceilDiv(layout.rows().of(rank).size(), plan.stripSize()));
  }

  @Override
  int panels() {
    return Math.toIntExact(Sizes.ceilDiv(product.k(), plan.panelSize()));
  }

  @Override
  View loadA(int strip, int panel, Buffer buffer) {
    return load(fromA, tileOfA(layout.rowsOf(rank, strip, plan.stripSize()), inner(panel)), buffer);
  }

  @Override
  View loadB(int panel, Buffer buffer) {
    return load(fromB, tileOfB(inner(panel), layout.colsOf(rank)), buffer);
  }

  @Override
  void store(int strip, View c) {
    download(c, layout.rowsOf(rank, strip, plan.stripSize()), layout.colsOf(rank));
  }

  private static View load(Fetcher from, Tile tile, Buffer buffer) {
    View view = tile.viewIn(buffer);
    from.upload(tile, view);
    return view;
  }

  private Indices inner(int panel) {
    long first = panel * plan.panelSize();
    return Indices.range(first, Math.min(product.k(), first + plan.panelSize()));
  }
}
