package dev.gemmgrid.op.matmul;

import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.builder.Loop;
import dev.gemmgrid.program.Indices;
import java.util.BitSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is left of a product that skips square tiles of zeros, as shares of the dense product.
 *
 * @param tile their edge
 */
record Sparsity(long tile, double ofA, double ofB, double ofWork, double ofC) {
  static final Sparsity DENSE = new Sparsity(1, 1, 1, 1, 1);

  private static final long DEFAULT_TILE = 1024;

  /** Small GEMMs are slower, so skipping must save this much at least. */
  private static final double MOST_WORK_LEFT = 0.5;

  /** Tiles grow until there are no more triples of them than this to look at. */
  private static final double MOST_GEMMS = 1 << 22;

  /** {@link #DENSE}, unless skipping pays. */
  static Sparsity of(MatrixProduct operation, @Nullable Long forcedTile) {
    var zerosOfA = new ZeroTiles(operation.a(), operation.b());
    var zerosOfB = new ZeroTiles(operation.b(), operation.a());
    long m = operation.m();
    long n = operation.n();
    long k = operation.k();
    if ((!zerosOfA.exist() && !zerosOfB.exist()) || m == 0 || n == 0 || k == 0) {
      return DENSE;
    }
    long tile = forcedTile != null ? forcedTile : DEFAULT_TILE;
    while ((double) Sizes.ceilDiv(m, tile) * Sizes.ceilDiv(n, tile) * Sizes.ceilDiv(k, tile)
        > MOST_GEMMS) {
      tile *= 2;
    }
    int strips = Loop.pieces(m, tile);
    int bands = Loop.pieces(n, tile);
    int panels = Loop.pieces(k, tile);
    var touched = Stream.generate(BitSet::new).limit(strips).toList();
    double tilesOfA = 0;
    double tilesOfB = 0;
    double gemms = 0;
    for (int panel = 0; panel < panels; panel++) {
      Indices inner = Loop.piece(k, panel, tile);
      var row = new BitSet();
      for (int band = 0; band < bands; band++) {
        row.set(band, !zerosOfB.contains(inner, Loop.piece(n, band, tile)));
      }
      int column = 0;
      for (int strip = 0; strip < strips && !row.isEmpty(); strip++) {
        if (!zerosOfA.contains(Loop.piece(m, strip, tile), inner)) {
          touched.get(strip).or(row);
          column++;
        }
      }
      tilesOfA += column;
      tilesOfB += column == 0 ? 0 : row.cardinality();
      gemms += (double) column * row.cardinality();
    }
    double ofC = touched.stream().mapToDouble(BitSet::cardinality).sum() / strips / bands;
    var left =
        new Sparsity(
            tile,
            tilesOfA / strips / panels,
            tilesOfB / bands / panels,
            gemms / strips / bands / panels,
            operation.finish().keepsZeros() ? ofC : 1);
    return left.ofWork <= MOST_WORK_LEFT ? left : DENSE;
  }
}
