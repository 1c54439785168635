package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Indices;

/** Strips of a result that all ranks add to, and of which each keeps an equal share of the rows. */
record SharedStrips(long size, Plan plan) {
  int count() {
    return Loop.pieces(size, length());
  }

  Indices rows(int strip) {
    return Loop.piece(size, strip, length());
  }

  /** The positions in a strip of a rank's rows. */
  Indices share(int rank, int strip) {
    long rows = rows(strip).size();
    return Loop.piece(rows, rank, Sizes.ceilDiv(rows, plan.ranks()));
  }

  private long length() {
    return Sizes.roundUp(plan.stripSize(), plan.ranks());
  }
}
