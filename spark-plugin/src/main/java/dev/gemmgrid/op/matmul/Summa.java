package dev.gemmgrid.op.matmul;

import dev.gemmgrid.layout.Grid;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.plan.builder.Layout;
import dev.gemmgrid.plan.builder.ProgramBuilder;
import dev.gemmgrid.plan.builder.ResultSink;
import dev.gemmgrid.plan.builder.Tile;
import dev.gemmgrid.plan.builder.TileSource;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * C stays put, 2-D block-cyclic. Panel t of A belongs to grid column t mod q and is broadcast along
 * the rows; panel t of B belongs to grid row t mod p and is broadcast along the columns.
 */
public final class Summa extends StripLoop {
  private final Grid grid;
  private final Layout layout;
  private final List<Indices> panels;

  public Summa(ProgramBuilder builder, MatrixProduct operation, Plan plan) {
    super(builder, operation, plan);
    grid = plan.grid();
    layout = Layout.blockCyclic(operation.m(), operation.n(), plan, factors.rowsToFollow());
    long share = Sizes.ceilDiv(plan.panelSize(), plan.ranks());
    Indices innerOrder = factors.innerShares(share).interleaved(share);
    panels =
        IntStream.range(0, Math.max(1, panels()))
            .mapToObj(panel -> innerOrder.select(piece(operation.k(), panel, plan.panelSize())))
            .toList();
    if (grid.rows() > 1 && grid.cols() > 1) {
      builder.recorder.declare(grid.rowGroup(rank));
      builder.recorder.declare(grid.colGroup(rank));
    }
  }

  @Override
  public int strips() {
    return layout.strips();
  }

  @Override
  int panels() {
    return pieces(operation.k(), plan.panelSize());
  }

  @Override
  int bands() {
    return layout.bands();
  }

  @Override
  Indices rows(int worker, int strip) {
    return layout.rowsOf(worker, strip);
  }

  @Override
  Indices inner(int worker, int panel) {
    return panels.get(panel);
  }

  @Override
  Indices cols(int worker, int band) {
    return layout.colsOf(worker, band);
  }

  @Override
  View loadA(int strip, int panel, IntPredicate needs, Buffer buffer) {
    return share(factors.a, grid::rowGroup, panel, r -> tileOfA(r, strip, panel), needs, buffer);
  }

  @Override
  View loadB(int panel, int band, IntPredicate needs, Buffer buffer) {
    return share(factors.b, grid::colGroup, panel, r -> tileOfB(r, panel, band), needs, buffer);
  }

  /** In each group that needs its tile, the panel's owner fetches it and broadcasts it. */
  private View share(
      TileSource from,
      IntFunction<Group> groups,
      int panel,
      IntFunction<Tile> tiles,
      IntPredicate needs,
      Buffer buffer) {
    Group group = groups.apply(rank);
    int owner = panel % group.size();
    IntPredicate needed = r -> groups.apply(r).ranks().anyMatch(needs);
    View fetched =
        from.fetch(
            r ->
                groups.apply(r).indexOf(r) == owner && needed.test(r)
                    ? tiles.apply(r)
                    : Tile.NOTHING,
            buffer);
    if (!needed.test(rank)) {
      return fetched;
    }
    View tile = group.indexOf(rank) == owner ? fetched : tiles.apply(rank).viewIn(buffer);
    builder.collective(new Op.Broadcast(group, group.indexOf(rank), owner, tile));
    return tile;
  }

  @Override
  boolean swaps() {
    return grid.cols() > 1;
  }

  @Override
  public Indices storedRows(int holder, int strip) {
    Indices rows = rows(holder, strip);
    return rows.slice(shareStart(rows.size(), holder, 0), shareStart(rows.size(), holder, 1));
  }

  /** Results are kept in whole rows, so a grid row's ranks swap columns for a share of the rows. */
  @Override
  void deliver(ResultSink sink, int strip, SortedMap<Integer, View> bands) {
    if (swaps()) {
      bands.forEach((band, data) -> swap(sink, data, strip, band));
    } else {
      super.deliver(sink, strip, bands);
    }
  }

  private void swap(ResultSink sink, View data, int strip, int band) {
    Indices rows = storedRows(rank, strip);
    List<Op.Message> sends = new ArrayList<>();
    List<Op.Message> receives = new ArrayList<>();
    Buffer inbox = builder.buffer("rows", data.type());
    long used = 0;
    for (int peer : grid.rowGroup(rank).ranks().filter(r -> r != rank).toArray()) {
      View part = inbox.view(used, rows.size(), cols(peer, band).size());
      used = part.end();
      sends.add(new Op.Message(peer, shareOf(data, peer)));
      receives.add(new Op.Message(peer, part));
    }
    builder.exchange(sends, receives);
    sink.take(shareOf(data, rank), new Tile(rows, cols(rank, band)));
    receives.forEach(part -> sink.take(part.view(), new Tile(rows, cols(part.peer(), band))));
  }

  private View shareOf(View data, int holder) {
    long first = shareStart(data.rows(), holder, 0);
    return data.rows(first, shareStart(data.rows(), holder, 1) - first);
  }

  private long shareStart(long rows, int holder, long sharesFurther) {
    return Sizes.shareStart(rows, grid.colOf(holder) + sharesFurther, grid.cols());
  }
}
