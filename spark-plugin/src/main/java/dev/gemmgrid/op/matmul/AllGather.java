package dev.gemmgrid.op.matmul;

import dev.gemmgrid.layout.Distribution;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.plan.builder.ProgramBuilder;
import dev.gemmgrid.plan.builder.Tile;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntPredicate;

/**
 * As a broadcast, but each rank loads only its share of a panel of B, and the panel is gathered
 * while the last one multiplies. Shares must be equal, so they are padded with zeros.
 */
public final class AllGather extends Broadcast {
  private final long share;
  private final Distribution innerShares;
  private final Map<Integer, Indices> panels = new HashMap<>();

  public AllGather(ProgramBuilder builder, MatrixProduct operation, Plan plan) {
    super(builder, operation, plan);
    share = Sizes.ceilDiv(plan.panelSize(), plan.ranks());
    innerShares = factors.innerShares(share);
  }

  @Override
  int panels() {
    return keepsTiles() ? super.panels() : innerShares.stretches(share);
  }

  @Override
  Indices inner(int worker, int panel) {
    return panels.computeIfAbsent(panel, this::allShares);
  }

  /** Tiles of zeros would drift out of step with panels that are made of rounded-up shares. */
  private boolean keepsTiles() {
    return plan.shortcut() == Plan.Shortcut.ZERO_TILES;
  }

  private Indices allShares(int panel) {
    if (keepsTiles()) {
      Indices tile = super.inner(rank, panel);
      return tile.padTo(Sizes.roundUp(tile.size(), plan.ranks()));
    }
    long length = Math.min(share, innerShares.largest() - panel * share);
    var inner = new Indices.Builder();
    for (int r = 0; r < plan.ranks(); r++) {
      inner.addAll(innerShares.of(r, panel, share).padTo(length));
    }
    return inner.build();
  }

  /** A transposed B is stored by the result's columns, so those are what is shared out. */
  @Override
  Indices cols(int worker, int band) {
    Indices cols = super.cols(worker, band);
    return operation.b().transposed() ? cols.padTo(Sizes.roundUp(cols.size(), plan.ranks())) : cols;
  }

  @Override
  View loadB(int panel, int band, IntPredicate needs, Buffer buffer) {
    Tile whole = tileOfB(rank, panel, band);
    var gather = new Op.AllGather(Group.everyone(plan.ranks()), rank, whole.viewIn(buffer));
    long rows = whole.rows().size() / plan.ranks();
    factors.b.fetchInto(
        r -> new Tile(whole.rows().slice(r * rows, (r + 1) * rows), whole.cols()),
        gather.share(rank));
    builder.collective(gather);
    return gather.data();
  }
}
