package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Epilogue;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Scale;
import dev.gemmgrid.program.View;
import java.util.List;
import java.util.function.IntFunction;

/** A formula without a product. Rows stay put, and each strip takes one pass. */
final class Elementwise extends Loop {
  private final Fetcher input;
  private final Layout layout;

  Elementwise(Studio studio, Schedule.Step step) {
    super(studio, step);
    input = new Fetcher(studio, plan, "a", operation.a(), operation.sums(), Scale.NONE);
    layout = Layout.byRows(operation, plan, input.rowHolders());
  }

  @Override
  int strips() {
    return layout.strips();
  }

  @Override
  Indices storedRows(int holder, int strip) {
    return layout.rowsOf(holder, strip);
  }

  @Override
  void record() {
    int depth = plan.lookahead() + 1;
    Sinks sinks = openSinks();
    var epilogues = new Epilogues(this, depth, List.of());
    Ring ring = studio.ring("c0", operation.sums(), depth);
    Indices cols = Indices.range(0, operation.n());
    for (int strip = 0; strip < strips(); strip++) {
      int number = strip;
      IntFunction<Tile> tiles = r -> new Tile(layout.rowsOf(r, number), cols);
      View data = input.fetchUpright(tiles, ring.next());
      Epilogue epilogue = epilogues.load(0, tiles);
      finish(Lane.MATH, data, epilogue);
      sinks.forEach(data, epilogue, (sink, view) -> sink.take(view, tiles.apply(rank)));
    }
  }
}
