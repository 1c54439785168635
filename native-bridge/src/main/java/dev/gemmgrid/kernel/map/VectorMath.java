package dev.gemmgrid.kernel.map;

import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;

import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.LongVector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * Exponentials and logarithms within two ulps. The Vector API's own change their last bit once a
 * loop is compiled, so a cell would not equal itself from one pass to the next.
 *
 * <p>Each is a list of short loops, which the JIT compiler cannot inline into one long method,
 * where it would box the vectors.
 */
enum VectorMath {
  /** As 2^n exp(r), for a small r. */
  EXP(
      VectorMath::splitPower,
      VectorMath::smallExpm1,
      (x, n, to, count) -> scale(n, to, count, false)),
  /** Right only up to 2^1023. */
  EXPM1(
      VectorMath::splitPower,
      VectorMath::smallExpm1,
      (x, n, to, count) -> scale(n, to, count, true)),
  /** As n log 2 + log(1 + f), for a small f. */
  LOG(VectorMath::splitNumber, VectorMath::smallLog1p, VectorMath::addExponent);

  static final VectorSpecies<Double> DOUBLES = DoubleVector.SPECIES_PREFERRED;

  /** The first has so few bits that its product with an exponent is exact. */
  private static final double LN2_HIGH = 0x1.62e42feep-1;

  private static final double LN2_LOW = 0x1.a39ef35793c76p-33;

  /** Adding it rounds to a whole number, which the sum then has in its lowest bits. */
  private static final double ROUNDER = 0x1.8p52;

  /** The same, but leaves the bits of an exponent. */
  private static final double BIASED = ROUNDER + Double.MAX_EXPONENT;

  private static final int FRACTION_BITS = 52;
  private static final long ONE_BITS = Double.doubleToLongBits(1);
  private static final long ROOT_HALF_BITS = Double.doubleToLongBits(Math.sqrt(0.5));

  private static final ThreadLocal<double[]> EXPONENTS =
      ThreadLocal.withInitial(() -> new double[CellLoop.MOST_CELLS]);

  @SuppressWarnings("ImmutableEnumChecker")
  private final Pass[] passes;

  private interface Pass {
    void run(double[] from, double[] exponents, double[] cells, int count);
  }

  VectorMath(Pass... passes) {
    this.passes = passes;
  }

  /** The exponentials may be taken in place. */
  void apply(double[] from, double[] to, int count) {
    double[] exponents = EXPONENTS.get();
    for (Pass pass : passes) {
      pass.run(from, exponents, to, count);
    }
  }

  private static void splitPower(double[] from, double[] exponents, double[] rests, int count) {
    for (int i = 0; i < count; i += DOUBLES.length()) {
      var x = DoubleVector.fromArray(DOUBLES, from, i);
      x = x.blend(-746.0, x.lt(-746.0)).blend(710.0, x.compare(VectorOperators.GT, 710.0));
      var n = x.mul(1 / (LN2_HIGH + LN2_LOW)).add(ROUNDER).sub(ROUNDER);
      n.intoArray(exponents, i);
      x.sub(n.mul(LN2_HIGH)).sub(n.mul(LN2_LOW)).intoArray(rests, i);
    }
  }

  /** By Taylor's series. */
  private static void smallExpm1(double[] from, double[] exponents, double[] cells, int count) {
    for (int i = 0; i < count; i += DOUBLES.length()) {
      var r = DoubleVector.fromArray(DOUBLES, cells, i);
      var r2 = r.mul(r);
      var r4 = r2.mul(r2);
      var low = r.mul(1 / 120.0).add(1 / 24.0).mul(r2).add(r.mul(1 / 6.0).add(1 / 2.0));
      var mid = r.mul(1 / 362880.0).add(1 / 40320.0).mul(r2).add(r.mul(1 / 5040.0).add(1 / 720.0));
      var high =
          r.mul(1 / 6227020800.0)
              .add(1 / 479001600.0)
              .mul(r2)
              .add(r.mul(1 / 39916800.0).add(1 / 3628800.0));
      high.mul(r4).add(mid).mul(r4).add(low).mul(r2).add(r).intoArray(cells, i);
    }
  }

  /** In two factors, since 2^n itself may be no normal double. */
  private static void scale(double[] exponents, double[] cells, int count, boolean minusOne) {
    for (int i = 0; i < count; i += DOUBLES.length()) {
      var n = DoubleVector.fromArray(DOUBLES, exponents, i);
      var small = DoubleVector.fromArray(DOUBLES, cells, i);
      var half = n.mul(0.5).add(BIASED);
      var other = n.sub(half.sub(BIASED)).add(BIASED);
      var low = half.reinterpretAsLongs().lanewise(LSHL, FRACTION_BITS).reinterpretAsDoubles();
      var high = other.reinterpretAsLongs().lanewise(LSHL, FRACTION_BITS).reinterpretAsDoubles();
      if (minusOne) {
        var power = low.mul(high);
        small.mul(power).add(power.sub(1.0)).intoArray(cells, i);
      } else {
        small.add(1.0).mul(low).mul(high).intoArray(cells, i);
      }
    }
  }

  private static void splitNumber(double[] from, double[] exponents, double[] rests, int count) {
    for (int i = 0; i < count; i += DOUBLES.length()) {
      var x = DoubleVector.fromArray(DOUBLES, from, i);
      VectorMask<Double> subnormal = x.lt(Double.MIN_NORMAL);
      LongVector bits =
          x.blend(x.mul(0x1p54), subnormal).reinterpretAsLongs().add(ONE_BITS - ROOT_HALF_BITS);
      LongVector biased =
          bits.lanewise(LSHR, FRACTION_BITS).add(Double.doubleToRawLongBits(ROUNDER));
      var n = biased.reinterpretAsDoubles().sub(BIASED);
      n.blend(n.sub(54.0), subnormal).intoArray(exponents, i);
      LongVector fraction = bits.and((1L << FRACTION_BITS) - 1).add(ROOT_HALF_BITS);
      fraction.reinterpretAsDoubles().sub(1.0).intoArray(rests, i);
    }
  }

  /** By the series of 2 artanh s, for s = f / (2 + f). */
  private static void smallLog1p(double[] from, double[] exponents, double[] cells, int count) {
    for (int i = 0; i < count; i += DOUBLES.length()) {
      var f = DoubleVector.fromArray(DOUBLES, cells, i);
      var s = f.div(f.add(2.0));
      var z = s.mul(s);
      var z2 = z.mul(z);
      var odd = z2.mul(2 / 19.0).add(2 / 15.0).mul(z2).add(2 / 11.0).mul(z2).add(2 / 7.0);
      var even = z2.mul(2 / 17.0).add(2 / 13.0).mul(z2).add(2 / 9.0).mul(z2).add(2 / 5.0);
      var series = odd.mul(z2).add(2 / 3.0).mul(z).add(even.mul(z2));
      f.sub(s.mul(f.sub(series))).intoArray(cells, i);
    }
  }

  private static void addExponent(double[] from, double[] exponents, double[] cells, int count) {
    for (int i = 0; i < count; i += DOUBLES.length()) {
      var x = DoubleVector.fromArray(DOUBLES, from, i);
      var n = DoubleVector.fromArray(DOUBLES, exponents, i);
      var log = DoubleVector.fromArray(DOUBLES, cells, i).add(n.mul(LN2_LOW)).add(n.mul(LN2_HIGH));
      x.blend(log, x.lt(Double.POSITIVE_INFINITY))
          .blend(Double.NaN, x.lt(0.0))
          .blend(Double.NEGATIVE_INFINITY, x.eq(0.0))
          .intoArray(cells, i);
    }
  }
}
