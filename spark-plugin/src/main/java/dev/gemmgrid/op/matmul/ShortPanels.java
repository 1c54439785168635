package dev.gemmgrid.op.matmul;

import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.kernel.gemm.SplitGemmStep;
import dev.gemmgrid.kernel.gemm.SplitGemmStep.Halves;
import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.plan.builder.ProgramBuilder;
import dev.gemmgrid.plan.builder.Tile;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import dev.gemmgrid.scalar.ScalarTree;
import java.util.List;

/**
 * Multiplies two scaled tiles in a narrower type than their sums need. No GEMM's own sum is long,
 * since tensor cores truncate theirs and FP32 rounds them; the panels are added up outside it.
 */
final class ShortPanels {
  /** The terms that one GEMM sums in FP32, for sums in FP64. */
  static final long LENGTH = 512;

  /**
   * The terms of a split tile. Its short panels are added up in FP32, which is best done in two
   * levels.
   */
  static final long MOST_SPLIT_TERMS = 16 * SplitGemmStep.PANEL_TERMS;

  private final ProgramBuilder builder;
  private final ReadyTile.Scaled a;
  private final ReadyTile.Scaled b;
  private final View tile;
  private final View partial;
  private final GemmStep.Marks undoing;
  private boolean written;

  /** For a tile of the result, to which they are added if it has been written. */
  ShortPanels(
      ProgramBuilder builder, ReadyTile.Scaled a, ReadyTile.Scaled b, View tile, boolean written) {
    this.builder = builder;
    this.a = a;
    this.b = b;
    this.tile = tile;
    this.written = written;
    this.partial = Tile.all(tile).viewIn(builder.buffer("short panels", ElementType.FP32));
    this.undoing =
        new GemmStep.Marks(
            a.undoing().buffer().view(0, tile.rows(), 1),
            b.undoing().buffer().view(0, 1, tile.cols()));
  }

  /** The transpositions are those of the tiles as they are stored. */
  void multiply(boolean transposeA, boolean transposeB) {
    View lowOfA = a.low();
    View lowOfB = b.low();
    if (lowOfA != null && lowOfB != null) {
      builder.recorder.add(
          new SplitGemmStep(new Halves(a.high(), lowOfA), new Halves(b.high(), lowOfB), partial));
      builder.recorder.add(
          new GemmStep(
              a.stored(),
              transposeA,
              b.stored(),
              transposeB,
              partial,
              false,
              false,
              null,
              undoing));
      addToTile(true);
      return;
    }
    long inner = a.high().rows();
    for (long first = 0; first < inner; first += LENGTH) {
      long terms = Math.min(LENGTH, inner - first);
      builder.recorder.add(
          new GemmStep(
              a.high().rows(first, terms),
              true,
              b.high().rows(first, terms),
              false,
              partial,
              false));
      addToTile(false);
    }
  }

  /** The cells of marked lines have been computed from the tiles as they are, without scales. */
  private void addToTile(boolean hasMarks) {
    var tree = new ScalarTree.Builder();
    int factor = tree.call(ScalarFunction.TIMES, Real.DOUBLE, tree.input(1), tree.input(2));
    if (hasMarks) {
      factor = tree.call(ScalarFunction.WHERE, Real.DOUBLE, factor, factor, tree.constant(1));
    }
    int sum = tree.call(ScalarFunction.TIMES, Real.DOUBLE, tree.input(0), factor);
    if (written) {
      sum = tree.call(ScalarFunction.ADD, Real.DOUBLE, tree.input(3), sum);
    }
    List<View> inputs = List.of(partial, undoing.ofRows(), undoing.ofCols(), tile);
    builder.recorder.add(
        new MapStep(
            Lane.MATH,
            tree.build(List.of(sum)),
            inputs.subList(0, written ? 4 : 3),
            List.of(tile)));
    written = true;
  }
}
