package dev.gemmgrid.program;

import java.util.Locale;

/** The type of a matrix's cells. */
public enum ElementType {
  FP64(8, Double.MAX_VALUE),
  FP32(4, Float.MAX_VALUE),
  BF16(2, 0x1.fep127),
  FP16(2, 65504),
  E4M3(1, 448),
  E5M2(1, 57344),
  INT8(1, 127),
  INT32(4, Integer.MAX_VALUE);

  private final int bytes;
  private final double largest;

  ElementType(int bytes, double largest) {
    this.bytes = bytes;
    this.largest = largest;
  }

  public int bytes() {
    return bytes;
  }

  /** The largest magnitude of a finite value. */
  public double largest() {
    return largest;
  }

  /** The name that settings and plans use. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
