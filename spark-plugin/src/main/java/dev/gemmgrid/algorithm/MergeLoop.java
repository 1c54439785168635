package dev.gemmgrid.algorithm;

import dev.gemmgrid.kernel.reduce.MergeStep;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Scale;

/** Brings all parts of the columns' tallies to the first rank, which merges them in order. */
final class MergeLoop extends Loop {
  private final Merger merger;

  MergeLoop(Studio studio, Merger merger, Plan plan) {
    super(studio, plan);
    this.merger = merger;
  }

  @Override
  int strips() {
    return 1;
  }

  @Override
  Indices storedRows(int holder, int strip) {
    return Indices.range(0, holder == 0 ? merger.result().rows() : 0);
  }

  @Override
  void record() {
    var sink = new Sink(studio, merger.result(), this::storedRows, /* clears= */ false);
    Indices cols = Indices.range(0, merger.result().cols());
    var all = new Tile(Indices.range(0, merger.parts().height()), cols);
    View parts =
        new Fetcher(studio, plan, "parts", merger.parts(), ElementType.FP64, Scale.NONE)
            .fetch(r -> r == 0 ? all : Tile.NOTHING, studio.buffer("parts", ElementType.FP64));
    if (!parts.isEmpty()) {
      var tile = new Tile(storedRows(rank, 0), cols);
      View merged = tile.viewIn(studio.buffer("merged", ElementType.FP64));
      studio.recorder.add(new MergeStep(Lane.MATH, merger.tally(), parts, merged));
      sink.take(merged, tile);
    }
  }
}
