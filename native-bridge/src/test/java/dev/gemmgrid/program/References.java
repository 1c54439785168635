package dev.gemmgrid.program;

import static java.lang.Double.NaN;
import static java.lang.Double.isNaN;

import dev.gemmgrid.scalar.ScalarFunction;

/** What NumPy gives for each function, written apart from the devices' forms. */
final class References {
  private static final double ROOT = StrictMath.sqrt(2 / Math.PI);

  private References() {}

  static double apply(ScalarFunction function, double a, double b, double c) {
    return switch (function) {
      case CAST -> a;
      case ADD -> a + b;
      case SUBTRACT -> a - b;
      case TIMES -> a * b;
      case DIVIDE -> a / b;
      case POW -> a == 1 || (a == -1 && Double.isInfinite(b)) ? 1 : StrictMath.pow(a, b);
      case MINIMUM -> isNaN(a) || isNaN(b) ? NaN : a < b ? a : b;
      case MAXIMUM -> isNaN(a) || isNaN(b) ? NaN : a > b ? a : b;
      case HYPOT -> StrictMath.hypot(a, b);
      case LT -> truth(a < b);
      case LE -> truth(a <= b);
      case GT -> truth(a > b);
      case GE -> truth(a >= b);
      case EQ -> truth(a == b);
      case NE -> truth(a != b);
      case WHERE -> a == 0 ? c : b;
      case CLIP -> apply(ScalarFunction.MINIMUM, apply(ScalarFunction.MAXIMUM, a, b, 0), c, 0);
      case ABS -> a < 0 ? -a : a;
      case SIGN -> isNaN(a) ? NaN : truth(a > 0) - truth(a < 0);
      case FLOOR -> StrictMath.floor(a);
      case SQRT -> StrictMath.sqrt(a);
      case EXP -> StrictMath.exp(a);
      case EXPM1 -> StrictMath.expm1(a);
      case LOG -> StrictMath.log(a);
      case LOG1P -> StrictMath.log1p(a);
      case TANH -> StrictMath.tanh(a);
      case SIGMOID -> 1 / (1 + StrictMath.exp(-a));
      case IS_NAN -> truth(isNaN(a));
      case RELU -> StrictMath.max(0, a);
      case GELU -> a * ((1 + geluTanh(a)) / 2);
      case RELU_BACKWARD -> b > 0 ? a : 0;
      case GELU_BACKWARD -> a * geluSlope(b);
    };
  }

  private static double truth(boolean holds) {
    return holds ? 1 : 0;
  }

  private static double geluTanh(double x) {
    return StrictMath.tanh(ROOT * (x + 0.044715 * x * x * x));
  }

  private static double geluSlope(double x) {
    double tanh = geluTanh(x);
    double bend = Math.abs(tanh) == 1 ? 0 : x * (1 - tanh * tanh) * (1 + 3 * 0.044715 * x * x);
    return (1 + tanh + ROOT * bend) / 2;
  }
}
