package dev.gemmgrid.kernel.map;

import static jdk.incubator.vector.VectorOperators.D2F;
import static jdk.incubator.vector.VectorOperators.F2D;

import dev.gemmgrid.scalar.Gelu;
import dev.gemmgrid.scalar.ScalarFunction;
import java.util.EnumSet;
import java.util.Set;
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/**
 * Faster loops for the common functions; any other keeps its plain one. No vector is passed to a
 * method of ours, which might box it.
 */
final class VectorLoop implements CellLoop {
  private static final VectorSpecies<Double> DOUBLES = VectorMath.DOUBLES;
  private static final VectorSpecies<Float> FLOATS =
      VectorShape.forBitSize(DOUBLES.vectorBitSize() / 2).withLanes(float.class);
  private static final int LANES = DOUBLES.length();

  private static final Set<ScalarFunction> TUNED =
      EnumSet.of(
          ScalarFunction.CAST,
          ScalarFunction.ADD,
          ScalarFunction.SUBTRACT,
          ScalarFunction.TIMES,
          ScalarFunction.DIVIDE,
          ScalarFunction.MINIMUM,
          ScalarFunction.MAXIMUM,
          ScalarFunction.LT,
          ScalarFunction.LE,
          ScalarFunction.GT,
          ScalarFunction.GE,
          ScalarFunction.EQ,
          ScalarFunction.NE,
          ScalarFunction.WHERE,
          ScalarFunction.CLIP,
          ScalarFunction.ABS,
          ScalarFunction.SQRT,
          ScalarFunction.RELU,
          ScalarFunction.RELU_BACKWARD,
          ScalarFunction.EXP,
          ScalarFunction.LOG,
          ScalarFunction.TANH,
          ScalarFunction.SIGMOID,
          ScalarFunction.GELU);

  private final ScalarFunction function;
  private final boolean rounds;

  VectorLoop(ScalarFunction function, boolean rounds) {
    this.function = function;
    this.rounds = rounds;
  }

  @Override
  public boolean serves() {
    return LANES >= 4 && LANES <= PADDING && TUNED.contains(function);
  }

  @Override
  public void run(double[] a, double[] b, double[] c, double[] to, int count) {
    switch (function) {
      case EXP -> VectorMath.EXP.apply(a, to, count);
      case LOG -> VectorMath.LOG.apply(a, to, count);
      case TANH, SIGMOID, GELU -> {
        exponent(a, to, count);
        (function == ScalarFunction.TANH ? VectorMath.EXPM1 : VectorMath.EXP).apply(to, to, count);
      }
      default -> {}
    }
    finish(a, b, c, to, count);
  }

  @Override
  public void widen(float[] from, int first, double[] to, int at, int count) {
    int whole = DOUBLES.loopBound(count);
    for (int i = 0; i < whole; i += LANES) {
      var floats = FloatVector.fromArray(FLOATS, from, first + i);
      ((DoubleVector) floats.convertShape(F2D, DOUBLES, 0)).intoArray(to, at + i);
    }
    CellLoop.super.widen(from, first + whole, to, at + whole, count - whole);
  }

  @Override
  public void narrow(double[] from, int first, float[] to, int at, int count) {
    int whole = DOUBLES.loopBound(count);
    for (int i = 0; i < whole; i += LANES) {
      var doubles = DoubleVector.fromArray(DOUBLES, from, first + i);
      ((FloatVector) doubles.convertShape(D2F, FLOATS, 0)).intoArray(to, at + i);
    }
    CellLoop.super.narrow(from, first + whole, to, at + whole, count - whole);
  }

  private void finish(double[] as, double[] bs, double[] cs, double[] to, int count) {
    for (int i = 0; i < count; i += LANES) {
      var zero = DoubleVector.zero(DOUBLES);
      var one = DoubleVector.broadcast(DOUBLES, 1.0);
      var a = DoubleVector.fromArray(DOUBLES, as, i);
      var b = DoubleVector.fromArray(DOUBLES, bs, i);
      var c = DoubleVector.fromArray(DOUBLES, cs, i);
      var begun = DoubleVector.fromArray(DOUBLES, to, i);
      DoubleVector value =
          switch (function) {
            case CAST -> a;
            case ADD -> a.add(b);
            case SUBTRACT -> a.sub(b);
            case TIMES -> a.mul(b);
            case DIVIDE -> a.div(b);
            case MINIMUM -> a.min(b);
            case MAXIMUM -> a.max(b);
            case LT -> zero.blend(one, a.lt(b));
            case LE -> zero.blend(one, a.compare(VectorOperators.LE, b));
            case GT -> zero.blend(one, b.lt(a));
            case GE -> zero.blend(one, b.compare(VectorOperators.LE, a));
            case EQ -> zero.blend(one, a.eq(b));
            case NE -> one.blend(zero, a.eq(b));
            case WHERE -> b.blend(c, a.eq(zero));
            case CLIP -> a.max(b).min(c);
            case ABS -> a.abs();
            case SQRT -> a.sqrt();
            case RELU -> a.blend(zero, a.lt(zero));
            case RELU_BACKWARD -> zero.blend(a, zero.lt(b));
            case EXP, LOG -> begun;
            case TANH -> begun.div(begun.add(2.0)).blend(a, a.eq(zero));
            case SIGMOID -> one.div(begun.add(one));
            case GELU -> a.div(begun.add(one));
            default -> throw new IllegalStateException(function + " has no vector form");
          };
      if (rounds) {
        value = (DoubleVector) value.convertShape(D2F, FLOATS, 0).convertShape(F2D, DOUBLES, 0);
      }
      value.intoArray(to, i);
    }
  }

  private void exponent(double[] from, double[] to, int count) {
    for (int i = 0; i < count; i += LANES) {
      var a = DoubleVector.fromArray(DOUBLES, from, i);
      DoubleVector power =
          switch (function) {
            case TANH -> a.add(a).blend(40.0, a.compare(VectorOperators.GT, 20.0));
            case GELU -> a.mul(-Gelu.CUBIC).mul(a).sub(Gelu.LINEAR).mul(a);
            default -> a.neg();
          };
      power.intoArray(to, i);
    }
  }
}
