package dev.gemmgrid.spark;

import org.apache.spark.network.util.JavaUtils;

/** Sizes and times, as Spark's own settings spell them. */
public final class Quantities {
  private Quantities() {}

  public static long bytes(String text) {
    return JavaUtils.byteStringAsBytes(text);
  }

  public static long seconds(String text) {
    return JavaUtils.timeStringAsSec(text);
  }
}
