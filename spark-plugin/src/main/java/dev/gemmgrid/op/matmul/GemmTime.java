package dev.gemmgrid.op.matmul;

import dev.gemmgrid.kernel.gemm.SplitGemmStep;
import dev.gemmgrid.plan.FloatPanels;
import dev.gemmgrid.plan.Precision;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Speeds;

/** Estimates the math of a dense product, in each way that a precision can be reached. */
final class GemmTime {
  /** What scaling reads and writes for each cell of an operand. */
  private static final double SCALING_BYTES = 32;

  /** What a short panel's two steps take however small they are. */
  private static final double PANEL_SECONDS = 30e-6;

  /** Less would not be worth the digits. */
  private static final double LEAST_GAIN = 3;

  private GemmTime() {}

  /** Whether an FP64 product multiplies in FP32, and only adds in FP64. */
  static boolean takesFloatPanels(MatrixProduct operation, Speeds speeds) {
    FloatPanels wish = operation.arithmetic().floatPanels();
    double m = (double) operation.m();
    double n = (double) operation.n();
    return wish == FloatPanels.ON
        || (wish == FloatPanels.IF_FASTER
            && LEAST_GAIN * inFloatPanels(m * n, m + n, speeds)
                < plain(Precision.FP64, m * n, speeds));
  }

  /** For each index of the inner axis, with so many cells of the result, and rows and columns. */
  static double ofATerm(MatrixProduct operation, double cells, double lines, Speeds speeds) {
    if (operation.precision() == Precision.FP32_SPLIT) {
      double halves = plain(Precision.FP16, cells, speeds);
      double sums = 2 * Float.BYTES * cells / SplitGemmStep.PANEL_TERMS / speeds.deviceBytes();
      return 2 * halves + Math.max(halves, sums) + overhead(lines, speeds);
    }
    return takesFloatPanels(operation, speeds)
        ? inFloatPanels(cells, lines, speeds)
        : plain(operation.precision(), cells, speeds);
  }

  private static double inFloatPanels(double cells, double lines, Speeds speeds) {
    double sums = 2 * (Float.BYTES + Double.BYTES) * cells / ShortPanels.LENGTH;
    return 2 * cells / speeds.flops(ElementType.FP32, false)
        + sums / speeds.deviceBytes()
        + overhead(lines, speeds);
  }

  private static double overhead(double lines, Speeds speeds) {
    return SCALING_BYTES * lines / speeds.deviceBytes() + PANEL_SECONDS / ShortPanels.LENGTH;
  }

  private static double plain(Precision precision, double cells, Speeds speeds) {
    return 2 * cells / speeds.flops(precision.left(), precision == Precision.TF32);
  }
}
