package dev.gemmgrid.benchmark

/** A precision under the name that gemmgrid's options give it, with the error it may make. */
sealed abstract class Precision(val name: String, val unitRoundoff: Double) {

  /**
   * How far a sum of `terms` products may lie from a reference summed in doubles, in any order.
   * Each term is rounded once for each factor, once as a product and at most `terms - 1` times in
   * the sum, and the result once more (Higham, Accuracy and Stability of Numerical Algorithms,
   * 3.1).
   *
   * @param magnitude
   *   the sum of the products' absolute values
   */
  def bound(terms: Int, magnitude: Double): Double =
    (gamma(terms + 3) + Precision.Fp64.gamma(terms)) * magnitude

  private[benchmark] def gamma(roundings: Int): Double =
    roundings * unitRoundoff / (1 - roundings * unitRoundoff)
}

object Precision {
  case object Fp64 extends Precision("fp64", Math.ulp(1.0) / 2)
  case object Fp32 extends Precision("fp32", Math.ulp(1.0f) / 2.0)
}
