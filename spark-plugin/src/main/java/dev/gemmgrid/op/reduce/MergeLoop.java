package dev.gemmgrid.op.reduce;

import dev.gemmgrid.kernel.reduce.MergeStep;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.plan.builder.Loop;
import dev.gemmgrid.plan.builder.ProgramBuilder;
import dev.gemmgrid.plan.builder.ResultSink;
import dev.gemmgrid.plan.builder.Tile;
import dev.gemmgrid.plan.builder.TileFetcher;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Scale;

/** Brings all parts of the columns' tallies to the first rank, which merges them in order. */
public final class MergeLoop extends Loop {
  private final TallyMerge merger;

  public MergeLoop(ProgramBuilder builder, TallyMerge merger, Plan plan) {
    super(builder, plan);
    this.merger = merger;
  }

  @Override
  public int strips() {
    return 1;
  }

  @Override
  public Indices storedRows(int holder, int strip) {
    return Indices.range(0, holder == 0 ? merger.result().rows() : 0);
  }

  @Override
  public void record() {
    var sink = new ResultSink(builder, merger.result(), this::storedRows, /* clears= */ false);
    Indices cols = Indices.range(0, merger.result().cols());
    var all = new Tile(Indices.range(0, merger.parts().height()), cols);
    View parts =
        new TileFetcher(builder, plan, "parts", merger.parts(), ElementType.FP64, Scale.NONE)
            .fetch(r -> r == 0 ? all : Tile.NOTHING, builder.buffer("parts", ElementType.FP64));
    if (!parts.isEmpty()) {
      var tile = new Tile(storedRows(rank, 0), cols);
      View merged = tile.viewIn(builder.buffer("merged", ElementType.FP64));
      builder.recorder.add(new MergeStep(Lane.MATH, merger.tally(), parts, merged));
      sink.take(merged, tile);
    }
  }
}
