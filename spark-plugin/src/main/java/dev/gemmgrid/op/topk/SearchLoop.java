package dev.gemmgrid.op.topk;

import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.kernel.keepbest.KeepBestStep;
import dev.gemmgrid.kernel.sketch.SketchStep;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.Algorithm;
import dev.gemmgrid.plan.Factor;
import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.plan.Ranking;
import dev.gemmgrid.plan.builder.ComputedTiles;
import dev.gemmgrid.plan.builder.Layout;
import dev.gemmgrid.plan.builder.Loop;
import dev.gemmgrid.plan.builder.ProgramBuilder;
import dev.gemmgrid.plan.builder.ResultSink;
import dev.gemmgrid.plan.builder.Tile;
import dev.gemmgrid.plan.builder.TileSource;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Scale;
import java.util.function.IntFunction;

/**
 * A strip of queries stays put while the corpus passes by in bands, gathered while the last one is
 * scored. Each tile of rough scores is read once, for the few that are worth an exact one.
 */
public final class SearchLoop extends Loop {
  /** Tensor cores want rows of a multiple of 16 bytes. */
  static final int ALIGNMENT = 8;

  /** Some rows as they are, rounded for the GEMM, and their norms. */
  private record Rows(View exact, View rough, View norms) {
    Rows slice(long first, long most) {
      long count = Math.min(most, exact.rows() - first);
      return new Rows(exact.rows(first, count), rough.rows(first, count), norms.rows(first, count));
    }
  }

  private final BestRows operation;
  private final Ranking ranking;
  private final TileSource queries;
  private final TileSource corpus;
  private final Layout layout;
  private final Indices inner;

  public SearchLoop(ProgramBuilder builder, BestRows operation, Plan plan) {
    super(builder, plan);
    this.operation = operation;
    ranking = operation.ranking();
    Operand b = operation.corpus().operand();
    var byRows = new Operand(b.matrix(), b.rows(), b.cols(), !b.transposed(), "the corpus");
    ElementType type = operation.sums();
    queries = ComputedTiles.of(builder, plan, "a", operation.queries(), type, Scale.NONE);
    corpus =
        ComputedTiles.of(
            builder,
            plan,
            "b",
            new Factor(byRows, operation.corpus().formula(), null),
            type,
            Scale.NONE);
    layout = Layout.byRows(operation.m(), operation.n(), plan, queries.rowOwners());
    inner = Indices.range(0, operation.k());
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
    var sink = new ResultSink(builder, operation.result(), this::storedRows, /* clears= */ false);
    int loads = 0;
    for (int strip = 0; strip < strips(); strip++) {
      int number = strip;
      View own =
          queries.fetchUpright(
              r -> new Tile(storedRows(r, number), inner), builder.buffer("a", operation.sums()));
      Rows asking = prepare(own, "a");
      var found = new Tile(storedRows(rank, strip), Indices.range(0, ranking.width()));
      View best = found.viewIn(builder.buffer("best", ElementType.FP64));
      builder.zero(best);
      for (int band = 0; band < pieces(operation.n(), plan.bandSize()); band++) {
        String name = "b/" + loads++ % (plan.lookahead() + 1);
        View rows = load(piece(operation.n(), band, plan.bandSize()), name);
        if (!best.isEmpty()) {
          score(asking, prepare(rows, name), band * plan.bandSize(), best);
        }
      }
      sink.take(best, found);
    }
  }

  private View load(Indices rows, String name) {
    if (plan.algorithm() == Algorithm.BROADCAST) {
      return corpus.fetchUpright(
          r -> new Tile(rows, inner), builder.buffer(name, operation.sums()));
    }
    long share = Sizes.ceilDiv(rows.size(), plan.ranks());
    Indices padded = rows.padTo(share * plan.ranks());
    View all = new Tile(padded, inner).viewIn(builder.buffer(name, operation.sums()));
    var gather = new Op.AllGather(Group.everyone(plan.ranks()), rank, all);
    IntFunction<Tile> shares = r -> new Tile(padded.slice(r * share, (r + 1) * share), inner);
    corpus.fetchUprightInto(shares, gather.share(rank));
    builder.collective(gather);
    return all.rows(0, rows.size());
  }

  private Rows prepare(View exact, String name) {
    View rough =
        builder
            .buffer(name + " rough", ElementType.BF16)
            .view(0, exact.rows(), Sizes.roundUp(inner.size(), ALIGNMENT));
    View norms = builder.buffer(name + " norms", ElementType.FP32).view(0, exact.rows(), 1);

    if (!exact.isEmpty()) {
      builder.recorder.add(new SketchStep(Lane.NETWORK, exact, rough, norms));
    }
    return new Rows(exact, rough, norms);
  }

  private void score(Rows asking, Rows band, long firstMatch, View best) {
    for (long first = 0; first < best.rows(); first += plan.panelSize()) {
      Rows some = asking.slice(first, plan.panelSize());
      long count = some.exact.rows();
      View rough = builder.buffer("scores", ElementType.BF16).view(0, count, band.exact.rows());
      builder.recorder.add(new GemmStep(some.rough, false, band.rough, true, rough, false));
      builder.recorder.add(
          new KeepBestStep(
              rough,
              some.exact,
              some.norms,
              band.exact,
              band.norms,
              firstMatch,
              ranking.score(),
              ranking.threshold(),
              best.rows(first, count)));
    }
  }
}
