package dev.gemmgrid.op.matmul;

import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.program.Indices;
import java.util.stream.IntStream;

/** Which GEMMs of a loop are needed, and so which tiles. Every rank gets the same answers. */
final class Skips {
  private final TiledLoop loop;
  private final boolean skipping;
  private final ZeroTiles ofA;
  private final ZeroTiles ofB;

  Skips(TiledLoop loop, MatrixProduct operation, Plan plan) {
    this.loop = loop;
    this.skipping = plan.shortcut() == Plan.Shortcut.ZERO_TILES;
    this.ofA = new ZeroTiles(operation.a(), operation.b());
    this.ofB = new ZeroTiles(operation.b(), operation.a());
  }

  boolean multiplies(int rank, int strip, int panel, int band) {
    if (!skipping) {
      return true;
    }
    Indices inner = loop.inner(rank, panel);
    return !ofA.contains(loop.rows(rank, strip), inner)
        && !ofB.contains(inner, loop.cols(rank, band));
  }

  boolean needsA(int rank, int strip, int panel) {
    return !skipping
        || IntStream.range(0, loop.bands()).anyMatch(band -> multiplies(rank, strip, panel, band));
  }

  /** In any strip. */
  boolean needsB(int rank, int panel, int band) {
    return !skipping
        || IntStream.range(0, loop.strips())
            .anyMatch(strip -> multiplies(rank, strip, panel, band));
  }
}
