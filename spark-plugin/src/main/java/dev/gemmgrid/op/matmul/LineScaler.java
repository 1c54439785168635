package dev.gemmgrid.op.matmul;

import static dev.gemmgrid.program.ElementType.FP16;
import static dev.gemmgrid.program.ElementType.FP32;
import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.scalar.Real.DOUBLE;
import static dev.gemmgrid.scalar.Real.FLOAT;
import static dev.gemmgrid.scalar.ScalarFunction.ABS;
import static dev.gemmgrid.scalar.ScalarFunction.ADD;
import static dev.gemmgrid.scalar.ScalarFunction.CLIP;
import static dev.gemmgrid.scalar.ScalarFunction.DIVIDE;
import static dev.gemmgrid.scalar.ScalarFunction.EQ;
import static dev.gemmgrid.scalar.ScalarFunction.LT;
import static dev.gemmgrid.scalar.ScalarFunction.MAXIMUM;
import static dev.gemmgrid.scalar.ScalarFunction.NE;
import static dev.gemmgrid.scalar.ScalarFunction.SUBTRACT;
import static dev.gemmgrid.scalar.ScalarFunction.TIMES;
import static dev.gemmgrid.scalar.ScalarFunction.WHERE;

import dev.gemmgrid.kernel.copy.Placement;
import dev.gemmgrid.kernel.gemm.SplitGemmStep;
import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.kernel.reduce.ReduceStep;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.Formula;
import dev.gemmgrid.plan.builder.ProgramBuilder;
import dev.gemmgrid.plan.builder.Tile;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarTree;
import dev.gemmgrid.scalar.Tally;
import java.util.List;

/**
 * Brings a tile into the range of a narrower type, with a power of two for each line along the
 * inner axis. All its steps are on the math lane, so all tiles share their scratch buffers.
 */
final class LineScaler {
  /** A line's largest magnitude comes to lie above half of this, and up to it. */
  private static final double TOP = 0x1p15;

  private static final double SMALLEST_NORMAL_HALF = 0x1p-14;

  /** Beyond all floats, and yet no product of two scales leaves the doubles. */
  private static final double WIDEST_PEAK = 0x1p200;

  private final ProgramBuilder builder;
  private final View stored;
  private final boolean linesAreRows;
  private final long lines;
  private final String slot;

  /** For a tile that is not empty. What comes out is in buffers that are named after the slot. */
  LineScaler(ProgramBuilder builder, View stored, boolean linesAreRows, String slot) {
    this.builder = builder;
    this.stored = stored;
    this.linesAreRows = linesAreRows;
    this.lines = linesAreRows ? stored.rows() : stored.cols();
    this.slot = slot;
  }

  /** Doubles, as floats. */
  ReadyTile.Scaled toFloats() {
    View scales = scales();
    var tree = new ScalarTree.Builder();
    int scaled = tree.call(TIMES, DOUBLE, tree.input(0), tree.input(1));
    View floats = like(linesAreRows ? "scaled" : slot + " high", FP32);
    map(tree, List.of(scaled), List.of(stored, scales), List.of(floats));
    View undoing = vector(slot + " undoing");
    var inverse = new ScalarTree.Builder();
    int factor = inverse.call(DIVIDE, DOUBLE, inverse.constant(1), inverse.input(0));
    map(inverse, List.of(factor), List.of(scales), List.of(undoing));
    return new ReadyTile.Scaled(
        stored, undoing, linesAreRows ? byInner(floats, "high", FP32) : floats, null);
  }

  /** Floats, as two halves each. */
  ReadyTile.Scaled toHalves() {
    View scales = scales();
    var tree = new ScalarTree.Builder();
    int scaled = tree.call(TIMES, DOUBLE, tree.input(0), tree.input(1));
    // Veltkamp's splitting, which rounds away the last 13 of 24 bits.
    int spread = tree.call(TIMES, FLOAT, scaled, tree.constant(0x1p13 + 1));
    int high = tree.call(SUBTRACT, FLOAT, spread, tree.call(SUBTRACT, FLOAT, spread, scaled));
    int rest = tree.call(SUBTRACT, FLOAT, scaled, high);
    int low = tree.call(TIMES, FLOAT, rest, tree.constant(SplitGemmStep.LOW_SCALE));
    List<View> parts = List.of(like("scaled", FP32), like("scaled low", FP32));
    map(tree, List.of(high, low), List.of(stored, scales), parts);
    return new ReadyTile.Scaled(
        stored,
        undoingOfHalves(scales),
        byInner(parts.get(0), "high", FP16),
        byInner(parts.get(1), "low", FP16));
  }

  /** From the largest finite magnitudes. */
  private View scales() {
    Real type = Formula.realOf(stored.type());
    var sizes = new ScalarTree.Builder();
    int size = sizes.call(ABS, type, sizes.input(0));
    int isFinite = sizes.call(LT, type, size, sizes.constant(Double.POSITIVE_INFINITY));
    int finite = sizes.call(WHERE, type, isFinite, size, sizes.constant(0));
    View scales = tally(sizes, finite, List.of(stored), Tally.MAX, "scales");

    // Adding a number to 2^53 times itself rounds it up to a power of two, or away if it is one.
    var tree = new ScalarTree.Builder();
    int peak =
        tree.call(
            CLIP,
            DOUBLE,
            tree.input(0),
            tree.constant(1 / WIDEST_PEAK),
            tree.constant(WIDEST_PEAK));
    int far = tree.call(TIMES, DOUBLE, peak, tree.constant(0x1p53));
    int rounded = tree.call(SUBTRACT, DOUBLE, tree.call(ADD, DOUBLE, far, peak), far);
    int power = tree.call(MAXIMUM, DOUBLE, rounded, peak);
    int scale = tree.call(DIVIDE, DOUBLE, tree.constant(TOP), power);
    map(tree, List.of(scale), List.of(scales), List.of(scales));
    return scales;
  }

  /** Zero for a line with a cell that is not finite, or too small for its halves. */
  private View undoingOfHalves(View scales) {
    var misfits = new ScalarTree.Builder();
    int cell = misfits.input(0);
    int size = misfits.call(ABS, DOUBLE, misfits.call(TIMES, DOUBLE, cell, misfits.input(1)));
    int held =
        misfits.call(
            CLIP, DOUBLE, size, misfits.constant(SMALLEST_NORMAL_HALF), misfits.constant(TOP));
    int isLost =
        misfits.call(
            WHERE, DOUBLE, cell, misfits.call(NE, DOUBLE, held, size), misfits.constant(0));
    View undoing = tally(misfits, isLost, List.of(stored, scales), Tally.SUM, slot + " undoing");

    var tree = new ScalarTree.Builder();
    int fits = tree.call(EQ, DOUBLE, tree.input(0), tree.constant(0));
    int factor = tree.call(DIVIDE, DOUBLE, fits, tree.input(1));
    map(tree, List.of(factor), List.of(undoing, scales), List.of(undoing));
    return undoing;
  }

  /** The last field of each line's tally, which is its sum or its largest value. */
  private View tally(
      ScalarTree.Builder tree, int output, List<View> inputs, Tally tally, String name) {
    int fields = tally.fields(1);
    View tallies = builder.zero(lined("tallies of lines", fields));
    builder.recorder.add(
        new ReduceStep(
            Lane.MATH,
            tree.build(List.of(output)),
            inputs,
            stored.rows(),
            stored.cols(),
            tally,
            linesAreRows,
            tallies));
    Indices all = Indices.range(0, lines);
    Indices last = Indices.of(fields - 1);
    Tile field = linesAreRows ? new Tile(all, last) : new Tile(last, all);
    View target = vector(name);
    builder.copy(Lane.MATH, tallies, field, new Placement.Straight(), target, "an operand");
    return target;
  }

  /** With a row for each index of the inner axis, so that a panel's cells are adjacent. */
  private View byInner(View part, String name, ElementType type) {
    Indices inner = Indices.range(0, stored.cells() / lines);
    Indices padded =
        Indices.range(0, lines)
            .padTo(Sizes.roundUp(lines, type == FP16 ? SplitGemmStep.ALIGNMENT : 1));
    View target = builder.buffer(slot + " " + name, type).view(0, inner.size(), padded.size());
    Tile cells = linesAreRows ? new Tile(padded, inner) : new Tile(inner, padded);
    Placement placement = linesAreRows ? new Placement.Transposed() : new Placement.Straight();
    builder.copy(Lane.MATH, part, cells, placement, target, "an operand");
    return target;
  }

  private void map(
      ScalarTree.Builder tree, List<Integer> results, List<View> inputs, List<View> outputs) {
    builder.recorder.add(new MapStep(Lane.MATH, tree.build(results), inputs, outputs));
  }

  private View like(String name, ElementType type) {
    return Tile.all(stored).viewIn(builder.buffer(name, type));
  }

  private View vector(String name) {
    return lined(name, 1);
  }

  /** Some doubles for each line. */
  private View lined(String name, int count) {
    return builder
        .buffer(name, FP64)
        .view(0, linesAreRows ? lines : count, linesAreRows ? count : lines);
  }
}
