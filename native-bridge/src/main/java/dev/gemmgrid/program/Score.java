package dev.gemmgrid.program;

/** How two rows are compared. A higher score is a better match. */
public enum Score {
  DOT,
  /** 0 if either row is zero. */
  COSINE,
  /** Minus the Euclidean distance. */
  L2;

  /** Norms outside these could overflow or vanish in an FP32 product, and bound nothing. */
  public static final double SMALLEST_NORM = 0x1p-50;

  public static final double LARGEST_NORM = 0x1p50;

  /** Covers rounding the norms, and the bound's own arithmetic, to FP32. */
  public static final double MARGIN = 0x1p-18;

  /**
   * The most by which a BF16 GEMM's dot product of rows of this length is off, as a share of the
   * product of their norms. By Cauchy-Schwarz, that is the error of one term: rounding each row and
   * the sum to BF16 adds 2⁻⁸, and each FP32 addition at most 2⁻²², since tensor cores truncate.
   */
  public static double roughness(long length) {
    return Math.pow(1 + 0x1p-8, 3) * Math.exp(length * 0x1p-22) - 1 + MARGIN;
  }
}
