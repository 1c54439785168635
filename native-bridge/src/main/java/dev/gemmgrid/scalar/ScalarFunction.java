package dev.gemmgrid.scalar;

import java.util.Locale;

/**
 * The functions of cells, each with its CUDA text and its Java form, over the arguments a, b and c.
 * NaN and infinity behave as in NumPy.
 */
public enum ScalarFunction {
  /** Only converts to the type of its call. */
  CAST(1, "a", (a, b, c) -> a),
  ADD(2, "a + b", (a, b, c) -> a + b),
  SUBTRACT(2, "a - b", (a, b, c) -> a - b),
  TIMES(2, "a * b", (a, b, c) -> a * b),
  DIVIDE(2, "a / b", (a, b, c) -> a / b),
  POW(
      2,
      "pow(a, b)",
      (a, b, c) -> a == 1 || (a == -1 && Double.isInfinite(b)) ? 1 : Math.pow(a, b)),
  MINIMUM(2, "a < b || a != a ? a : b", (a, b, c) -> Math.min(a, b)),
  MAXIMUM(2, "a > b || a != a ? a : b", (a, b, c) -> Math.max(a, b)),
  HYPOT(2, "hypot(a, b)", (a, b, c) -> Math.hypot(a, b)),
  LT(2, "a < b", (a, b, c) -> a < b ? 1 : 0),
  LE(2, "a <= b", (a, b, c) -> a <= b ? 1 : 0),
  GT(2, "a > b", (a, b, c) -> a > b ? 1 : 0),
  GE(2, "a >= b", (a, b, c) -> a >= b ? 1 : 0),
  EQ(2, "a == b", (a, b, c) -> a == b ? 1 : 0),
  NE(2, "a != b", (a, b, c) -> a != b ? 1 : 0),
  WHERE(3, "a != 0 ? b : c", (a, b, c) -> a != 0 ? b : c),
  CLIP(
      3,
      "a != a || b != b || c != c ? a + b + c : fmin(fmax(a, b), c)",
      (a, b, c) -> Math.min(Math.max(a, b), c)),
  ABS(1, "fabs(a)", (a, b, c) -> Math.abs(a)),
  SIGN(1, "a != a ? a : (a > 0) - (a < 0)", (a, b, c) -> Math.signum(a) + 0.0),
  FLOOR(1, "floor(a)", (a, b, c) -> Math.floor(a)),
  SQRT(1, "sqrt(a)", (a, b, c) -> Math.sqrt(a)),
  EXP(1, "exp(a)", (a, b, c) -> Math.exp(a)),
  EXPM1(1, "expm1(a)", (a, b, c) -> Math.expm1(a)),
  LOG(1, "log(a)", (a, b, c) -> Math.log(a)),
  LOG1P(1, "log1p(a)", (a, b, c) -> Math.log1p(a)),
  TANH(1, "tanh(a)", (a, b, c) -> Math.tanh(a)),
  SIGMOID(1, "1 / (1 + exp(-a))", (a, b, c) -> 1 / (1 + Math.exp(-a))),
  IS_NAN(1, "a != a", (a, b, c) -> Double.isNaN(a) ? 1 : 0),
  RELU(1, "a < 0 ? 0 : a", (a, b, c) -> a < 0 ? 0 : a),
  /** In its tanh form. */
  GELU(1, "a * gelu_gate(a)", (a, b, c) -> a * Gelu.gate(a)),
  /** The gradient a, where the pre-activation b is above zero. */
  RELU_BACKWARD(2, "b > 0 ? a : 0", (a, b, c) -> b > 0 ? a : 0),
  GELU_BACKWARD(2, "a * gelu_slope(b)", (a, b, c) -> a * Gelu.slope(b));

  @SuppressWarnings("ImmutableEnumChecker")
  private final Form java;

  private final int arity;
  private final String cuda;

  /** Arguments beyond the function's arity are ignored. */
  public interface Form {
    double apply(double a, double b, double c);
  }

  ScalarFunction(int arity, String cuda, Form java) {
    this.arity = arity;
    this.cuda = cuda;
    this.java = java;
  }

  public int arity() {
    return arity;
  }

  /** An expression in a, b and c, which are all floats or all doubles. */
  public String cuda() {
    return cuda;
  }

  public Form java() {
    return java;
  }

  /** Arguments beyond its arity are ignored. */
  public double apply(double a, double b, double c) {
    return java.apply(a, b, c);
  }

  /** The name that SQL and plans use. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
