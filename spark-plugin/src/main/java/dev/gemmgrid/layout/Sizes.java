package dev.gemmgrid.layout;

import java.util.Locale;

/** Arithmetic on sizes, and how they are shown. */
public final class Sizes {
  private Sizes() {}

  public static long ceilDiv(long size, long divisor) {
    return -Math.floorDiv(-size, divisor);
  }

  public static long roundUp(long size, long multiple) {
    return ceilDiv(size, multiple) * multiple;
  }

  /** Where share number {@code index} of {@code shares} nearly equal ones begins. */
  public static long shareStart(long size, long index, long shares) {
    return size / shares * index + Math.min(index, size % shares);
  }

  public static String bytes(double bytes) {
    String[] units = {"B", "kB", "MB", "GB", "TB", "PB"};
    int unit = 0;
    double value = bytes;
    while (value >= 1000 && unit < units.length - 1) {
      value /= 1000;
      unit++;
    }
    return String.format(Locale.ROOT, unit == 0 ? "%.0f %s" : "%.1f %s", value, units[unit]);
  }

  public static String shape(long rows, long cols) {
    return rows + " x " + cols;
  }
}
