package dev.gemmgrid.kernel.gemm;

import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import dev.gemmgrid.scalar.ScalarTree;
import java.util.ArrayList;
import java.util.List;

/**
 * C = A'B in FP32, from three products of the operands' FP16 halves. The product of the low halves
 * is left out. No size is zero.
 */
public record SplitGemmStep(Halves a, Halves b, View c) implements Op.Compute {
  /** A low half is stored times this, so that it keeps its bits wherever its high half does. */
  public static final double LOW_SCALE = 0x1p11;

  /** The rows of the halves are padded to a multiple of so many cells. */
  public static final int ALIGNMENT = 8;

  /** The terms of the high halves that one GEMM sums, since tensor cores truncate their sums. */
  public static final long PANEL_TERMS = 512;

  /** Each has a row for each index of the inner axis, and starts its buffer. */
  public record Halves(View high, View low) {
    private boolean has(long inner, long lines) {
      long padded = (lines + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
      return List.of(high, low).stream()
          .allMatch(half -> half.rows() == inner && half.cols() == padded);
    }
  }

  public SplitGemmStep {
    if (!a.has(a.high.rows(), c.rows()) || !b.has(a.high.rows(), c.cols())) {
      throw new IllegalArgumentException("Shapes do not fit: " + a + ", " + b + ", " + c);
    }
  }

  public long inner() {
    return a.high.rows();
  }

  /** The same in plain GEMMs, for a device that has no kernel for all three products. */
  public List<GemmStep> inPanels() {
    List<GemmStep> gemms = new ArrayList<>();
    // These are so small that long sums do them no harm.
    gemms.add(new GemmStep(a.high, true, b.low, false, c, false));
    gemms.add(new GemmStep(a.low, true, b.high, false, c, true, false, lowering()));
    for (long first = 0; first < inner(); first += PANEL_TERMS) {
      long terms = Math.min(PANEL_TERMS, inner() - first);
      gemms.add(
          new GemmStep(a.high.rows(first, terms), true, b.high.rows(first, terms), false, c, true));
    }
    return gemms;
  }

  @Override
  public Kind kind() {
    return Kind.SPLIT_GEMM;
  }

  @Override
  public Lane lane() {
    return Lane.MATH;
  }

  @Override
  public List<View> reads() {
    return List.of(a.high, a.low, b.high, b.low);
  }

  @Override
  public List<View> writes() {
    return List.of(c);
  }

  @Override
  public Cost cost() {
    return new Arithmetic(3 * 2.0 * c.cells() * inner(), ElementType.FP16, false);
  }

  private MapStep lowering() {
    var tree = new ScalarTree.Builder();
    int lowered =
        tree.call(ScalarFunction.TIMES, Real.FLOAT, tree.input(0), tree.constant(1 / LOW_SCALE));
    return new MapStep(Lane.MATH, tree.build(List.of(lowered)), List.of(c), List.of(c));
  }
}
