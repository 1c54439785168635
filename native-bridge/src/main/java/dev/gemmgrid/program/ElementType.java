package dev.gemmgrid.program;

import java.util.Locale;

/** The type of a matrix's cells. */
public enum ElementType {
  FP32(4),
  FP64(8);

  private final int bytes;

  ElementType(int bytes) {
    this.bytes = bytes;
  }

  public int bytes() {
    return bytes;
  }

  /** The name that settings and plans use. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
