package dev.gemmgrid.op.map;

import dev.gemmgrid.plan.Finish;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.plan.builder.Layout;
import dev.gemmgrid.plan.builder.LeafTiles;
import dev.gemmgrid.plan.builder.Loop;
import dev.gemmgrid.plan.builder.ProgramBuilder;
import dev.gemmgrid.plan.builder.Tile;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import java.util.List;
import java.util.function.IntFunction;

/** A formula without a product. Rows stay put, and each strip takes one pass. */
public final class PassLoop extends Loop {
  private final Pass pass;
  private final LeafTiles leaves;
  private final Layout layout;

  public PassLoop(ProgramBuilder builder, Pass pass, Plan plan) {
    super(builder, plan);
    this.pass = pass;
    leaves = new LeafTiles(builder, plan, "x", pass.finish().formula(), plan.lookahead() + 1);
    layout = Layout.byRows(pass.m(), pass.n(), plan, leaves.rowOwners());
  }

  @Override
  public int strips() {
    return layout.strips();
  }

  @Override
  public Indices storedRows(int holder, int strip) {
    return layout.rowsOf(holder, strip);
  }

  @Override
  public void record() {
    Finish finish = pass.finish();
    var finisher = new Finisher(this, finish, finish.formula().tree(), plan.lookahead() + 1);
    Indices cols = Indices.range(0, pass.n());
    for (int strip = 0; strip < strips(); strip++) {
      int number = strip;
      IntFunction<Tile> tiles = r -> new Tile(layout.rowsOf(r, number), cols);
      Tile mine = tiles.apply(rank);
      List<View> outputs = finisher.finish(Lane.MATH, leaves.load(0, tiles), mine);
      finisher.deliver(outputs, (sink, view) -> sink.take(view, mine));
      finisher.endStrip(mine.rows());
    }
    finisher.end();
  }
}
