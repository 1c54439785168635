package dev.gemmgrid.scalar;

/** GELU is x times the logistic function of LINEAR x + CUBIC x^3, which equals its tanh form. */
public final class Gelu {
  public static final double LINEAR = 2 * Math.sqrt(2 / Math.PI);
  public static final double CUBIC = 0.044715 * LINEAR;

  private Gelu() {}

  static double gate(double x) {
    return 1 / (1 + Math.exp(-x * (LINEAR + CUBIC * x * x)));
  }

  static double slope(double x) {
    double gate = gate(x);
    double spread = gate * (1 - gate);
    // Far out, the polynomial may be infinite.
    return spread == 0 ? gate : gate + spread * x * (LINEAR + 3 * CUBIC * x * x);
  }
}
