package dev.gemmgrid.program;

import java.util.Locale;

/** Whether cuBLAS may compute large GEMMs of doubles from products of 8-bit slices. */
public enum Fp64Emulation {
  OFF,
  /** For the sizes at which a trial on the device finds it faster. */
  IF_FASTER,
  ON;

  /** A GEMM with a shorter side is never emulated. */
  public static final int LEAST_EDGE = 256;

  /** A double takes seven slices, of whose 49 products these count. */
  private static final int FEWEST_PRODUCTS = 28;

  /** Whether the tensor cores are so much faster than FP64 that a trial is worth its time. */
  public static boolean mayPayOn(GpuSpec gpu) {
    return gpu.capability() >= 80
        && gpu.flops(ElementType.INT8, false)
            > FEWEST_PRODUCTS * gpu.flops(ElementType.FP64, false);
  }

  /** What a program takes for it, whatever the sizes: larger GEMMs are cut into pieces. */
  public long deviceBytes() {
    return this == OFF ? 0 : 530L << 20;
  }

  /** The name that settings use. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
