package dev.gemmgrid.op.matmul;

import dev.gemmgrid.layout.Distribution;
import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.plan.builder.Loop;
import dev.gemmgrid.program.Indices;
import org.jspecify.annotations.Nullable;

/** Strips of a result that all ranks add to, and of which each keeps an equal share of the rows. */
record SharedStrips(Indices order, Plan plan) {
  /** Strips in which each rank's share is rows of A that it holds, where A is stored by rows. */
  static SharedStrips of(long size, @Nullable RowOwners held, Plan plan) {
    long share = Sizes.ceilDiv(plan.stripSize(), plan.ranks());
    return new SharedStrips(
        held == null
            ? Indices.range(0, size)
            : Distribution.following(held, share, plan.ranks()).interleaved(share),
        plan);
  }

  int count() {
    return Loop.pieces(order.size(), plan.stripSize());
  }

  Indices rows(int strip) {
    return order.select(Loop.piece(order.size(), strip, plan.stripSize()));
  }

  /** The positions in a strip of a rank's rows. */
  Indices share(int rank, int strip) {
    long rows = rows(strip).size();
    return Loop.piece(rows, rank, Sizes.ceilDiv(rows, plan.ranks()));
  }
}
