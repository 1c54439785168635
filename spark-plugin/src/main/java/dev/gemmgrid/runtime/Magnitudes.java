package dev.gemmgrid.runtime;

import dev.gemmgrid.algorithm.Matrix;
import java.io.Serializable;

/** What one pass over some values finds: their range and their Euclidean norm. */
record Magnitudes(Matrix.Range range, double norm) implements Serializable {
  static final Magnitudes NONE = new Magnitudes(new Matrix.Range(0, true), 0);

  static Magnitudes of(double[] values) {
    double peak = 0;
    double notFinite = 0;
    for (double value : values) {
      double size = Math.abs(value);
      if (!Double.isFinite(size)) {
        notFinite += size;
      } else if (size > peak) {
        peak = size;
      }
    }
    // Scaled by a power of two, the squares neither overflow nor vanish, and lose no digit.
    int exponent = Math.getExponent(Math.max(peak, Double.MIN_NORMAL));
    double scale = Math.scalb(1.0, -exponent);
    double squares = 0;
    for (double value : values) {
      squares += (value * scale) * (value * scale);
    }
    return new Magnitudes(
        new Matrix.Range(peak, notFinite == 0), Math.scalb(Math.sqrt(squares), exponent));
  }

  Magnitudes union(Magnitudes other) {
    // Math.hypot lets an infinity win over NaN.
    boolean finite = Double.isFinite(norm) && Double.isFinite(other.norm);
    return new Magnitudes(
        range.union(other.range), finite ? Math.hypot(norm, other.norm) : norm + other.norm);
  }
}
