package dev.gemmgrid.op.matmul;

import dev.gemmgrid.layout.Occupancy;
import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.plan.builder.Tile;
import dev.gemmgrid.program.Indices;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/** Finds the tiles of one operand whose products are sure to be zero. */
final class ZeroTiles {
  private final Operand operand;
  private final boolean partnerIsFinite;
  private final Map<Indices, BitSet> usedByRows = new HashMap<>();
  private final Map<Indices, BitSet> segmentsOfCols = new HashMap<>();

  ZeroTiles(Operand operand, Operand partner) {
    this.operand = operand;
    // Zero times NaN or infinity is NaN.
    this.partnerIsFinite = partner.matrix().isFinite();
  }

  boolean exist() {
    return partnerIsFinite && operand.matrix().occupancy() != null;
  }

  /** For a tile of the operand after its transposition. */
  boolean contains(Indices rows, Indices cols) {
    Tile tile = new Tile(rows, cols).storedIn(operand);
    Occupancy occupancy = operand.matrix().occupancy();
    if (tile.isEmpty() || occupancy == null || !partnerIsFinite) {
      return tile.isEmpty();
    }
    BitSet used =
        usedByRows.computeIfAbsent(
            tile.rows(), key -> occupancy.usedBy(operand.rows().select(key)));
    return !used.intersects(
        segmentsOfCols.computeIfAbsent(
            tile.cols(), key -> Occupancy.segmentsOf(operand.cols().select(key))));
  }
}
