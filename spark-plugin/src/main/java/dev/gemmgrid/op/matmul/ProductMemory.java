package dev.gemmgrid.op.matmul;

import dev.gemmgrid.kernel.gemm.SplitGemmStep;
import dev.gemmgrid.kernel.sparse.SparseProductStep;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.Factor;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.plan.Precision;
import dev.gemmgrid.plan.builder.TileLoader;
import dev.gemmgrid.program.ElementType;
import java.util.stream.Stream;

/** Estimates the device memory that a candidate's busiest rank takes. */
final class ProductMemory {
  /** How many times its share of a sparse matrix's entries a tile is taken to hold at most. */
  private static final double UNEVENNESS = 2;

  private final CandidatePlan candidate;
  private final MatrixProduct operation;
  private final Plan plan;

  private ProductMemory(CandidatePlan candidate) {
    this.candidate = candidate;
    this.operation = candidate.operation();
    this.plan = candidate.plan();
  }

  static double bytes(CandidatePlan candidate) {
    return new ProductMemory(candidate).total();
  }

  private double total() {
    Precision precision = operation.precision();
    double strip = (double) Math.min(plan.stripSize(), candidate.localRows());
    double panel = (double) Math.min(plan.panelSize(), candidate.localInner());
    double cols = (double) candidate.localCols();
    double band = Math.min(cols, (double) plan.bandSize());
    long depth = plan.lookahead() + 1L;
    double tilesOfA =
        candidate.isTriangle()
            ? 0
            : Math.min(depth, candidate.strips() * candidate.panels()) * strip * panel;
    double tilesOfB = Math.min(depth, candidate.panels()) * panel * cols;
    double heldOfB =
        plan.keepsB() ? candidate.sparsity().ofB() * candidate.localInner() * cols : tilesOfB;
    double operands =
        (candidate.compressesA() ? 0 : tilesOfA) + (candidate.compressesB() ? 0 : heldOfB);
    double stripsOfC =
        Math.min(candidate.strips(), 1 + Sizes.ceilDiv(plan.lookahead(), candidate.panels()))
            * strip
            * cols;
    long beside = candidate.fullLeaves().count() + operation.results().size() - 1;
    double sums = (1 + beside) * stripsOfC + beside * strip * band;
    if (candidate.isTriangle()) {
      sums = candidate.workShare() * cols * cols + 3 * (1 + beside) * strip * strip;
    }
    if (band < cols) {
      sums += strip * cols;
    }
    if (candidate.rotates() && plan.algorithm().splitsInner()) {
      // Two parts that arrive, and their sum.
      sums += 3 * strip * cols;
    }
    if (precision.isScaled()
        || candidate.compressesB()
        || (candidate.compressesA() && operation.b().transposed())) {
      operands *= 2;
      sums += candidate.compressesA() ? 0 : stripsOfC;
    }
    if (plan.algorithm().needsBarrier() && plan.ranks() > 1) {
      // Tiles pass through an outbox and an inbox on their way between ranks.
      operands += candidate.compressesA() ? 0 : 2 * tilesOfA;
      operands +=
          candidate.compressesB()
              ? 0
              : 2 * Math.min(depth, candidate.strips() * candidate.panels()) * panel * cols;
      boolean staged = plan.grid().cols() > 1 || operation.arithmetic().compression() != null;
      sums += (staged ? strip * band : 0) + 2 * depth * beside * strip * band;
    }
    double unconverted =
        Math.max(candidate.compressesA() ? 0 : strip, candidate.compressesB() ? 0 : band)
                * panel
                * unconvertedBytes(Stream.of(operation.a(), operation.b()), candidate.operandType())
            + (candidate.compressesA()
                ? sparseBytes(operation.a(), tilesOfA, panel, band)
                : expandingBytes(operation.a(), strip, panel))
            + (candidate.compressesB()
                ? sparseBytes(operation.b(), heldOfB, panel, strip)
                : expandingBytes(operation.b(), panel, band))
            + strip * band * unconvertedBytes(candidate.fullLeaves(), precision.sums())
            + computingBytes(operation.left(), candidate.isTriangle() ? 0 : strip * panel)
            + computingBytes(operation.right(), panel * (candidate.isTriangle() ? strip : band));
    boolean narrows =
        operation.results().stream()
            .anyMatch(result -> result.type().bytes() < precision.sums().bytes());
    double narrowed = narrows ? strip * band : 0;
    double scaled =
        scaledBytes(
            strip,
            panel,
            candidate.isTriangle() ? strip : band,
            candidate.isTriangle() ? panel * cols : heldOfB);
    return operands * candidate.operandType().bytes()
        + (sums + narrowed) * precision.sums().bytes()
        + unconverted
        + scaled
        + listBytes(strip * band);
  }

  /** For a strip's large partial sums: the lists that leave, and those that arrive. */
  private double listBytes(double cells) {
    if (operation.arithmetic().threshold() == null
        || !plan.algorithm().splitsInner()
        || plan.ranks() == 1) {
      return 0;
    }
    // A place in a rank's share is an INT32, so a longer strip fits no device.
    return cells / plan.ranks() > Integer.MAX_VALUE / 2.0
        ? Double.POSITIVE_INFINITY
        : 2 * cells * (Integer.BYTES + operation.sums().bytes());
  }

  /** For short panels: the scaled tiles, their scratch and their sums, and the lines' doubles. */
  private double scaledBytes(double strip, double panel, double band, double heldOfB) {
    boolean splits = operation.precision() == Precision.FP32_SPLIT && !plan.shortcut().compresses();
    if (!splits && !plan.has(Plan.Trait.FLOAT_PANELS)) {
      return 0;
    }
    double longest = Math.max(strip, band);
    double padding = splits ? SplitGemmStep.ALIGNMENT * (panel + heldOfB / Math.max(1, band)) : 0;
    return Float.BYTES * (strip * panel + heldOfB + 2 * longest * panel + strip * band + padding)
        + Double.BYTES * (4 * longest + heldOfB / Math.max(1, panel) + candidate.localCols());
  }

  /** For so many cells in lines of a length, and the scratch of their product with some columns. */
  private double sparseBytes(Operand operand, double cells, double length, double cols) {
    double spans = 1 + UNEVENNESS * operand.matrix().density() * cells / SparseProductStep.SPAN;
    long counts = Math.max(plan.lookahead() + 1L, candidate.panels());
    return lineBytes(operand, cells, length) + (spans + counts) * cols * Double.BYTES;
  }

  private double expandingBytes(Operand operand, double height, double width) {
    return operand.matrix().isSparse()
        ? lineBytes(operand, height * width, operand.transposed() ? height : width)
        : 0;
  }

  private double lineBytes(Operand operand, double cells, double length) {
    JobMatrix matrix = operand.matrix();
    int bytes = Math.max(matrix.type().bytes(), operation.sums().bytes());
    double entries = 1 + UNEVENNESS * matrix.density() * cells;
    return matrix.onDevices()
        ? 0
        : entries * (Integer.BYTES + bytes) + 2 * cells / Math.max(1, length) * Integer.BYTES;
  }

  /** In the buffers where the tiles of a factor's leaves wait for its formula. */
  private double computingBytes(Factor factor, double cells) {
    double copies = (plan.lookahead() + 2) * (plan.ranks() > 1 ? 3 : 1);
    return factor.formula() == null ? 0 : cells * (copies * factor.formulaBytes() + Double.BYTES);
  }

  /** For each cell of a tile, in the buffers where operands wait to be converted. */
  private static int unconvertedBytes(Stream<Operand> operands, ElementType wanted) {
    return operands
        .map(operand -> TileLoader.uploadedAs(operand.matrix(), wanted))
        .filter(type -> type != wanted)
        .distinct()
        .mapToInt(ElementType::bytes)
        .sum();
  }
}
