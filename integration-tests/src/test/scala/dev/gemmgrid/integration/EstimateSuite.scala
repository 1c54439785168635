package dev.gemmgrid.integration

import dev.gemmgrid.benchmark.Arithmetic
import dev.gemmgrid.benchmark.NumberType.{Bf16, E4m3, E5m2, Fp16, Int8}
import dev.gemmgrid.benchmark.Precision.Fp32
import org.scalatest.exceptions.TestFailedException
import org.scalatest.funsuite.AnyFunSuite

/** The reference for expressions must be right, and strict enough to be worth having. */
class EstimateSuite extends AnyFunSuite {
  test("types round to the nearest, on a tie to even, and keep subnormals") {
    assert(Seq(17.0, 19.0, -0.003).map(E4m3.round) == Seq(16, 20, -1.0 / 256))
    assert(Seq(257.0, 259.0).map(Bf16.round) == Seq(256, 260))
    assert(Seq(2.5, -3.5, 126.6).map(Int8.round) == Seq(2, -4, 127))
    assert(Seq(Bf16, Fp16, E4m3, E5m2).map(_.bits(-1.5)) == Seq(0xbfc0, 0xbe00, 0xbc, 0xbe))
    assert(Seq(Fp16, E4m3, E5m2).map(cell => cell.bits(cell.largest)) == Seq(0x7bff, 0x7e, 0x7b))
  }

  test("even a GPU's bound refuses a missing alpha, beta, bias, activation or scale") {
    def signed(rows: Int, cols: Int) = Estimate.stored(Matrix.signed(rows, cols, rows + cols), Fp32)
    val (a, b, c, bias) = (signed(37, 29), signed(29, 23), signed(37, 23), signed(1, 23))
    for (arithmetic <- Arithmetic.All) withClue(s"$arithmetic:") {
      def product(scale: Option[Double]) = a.times(b, arithmetic, (scale, scale), onGpu = true)
      def linear(ab: Estimate, alpha: Double, beta: Double) = ab.scale(alpha).plus(c.scale(beta))
      val ab = product(None)
      val wanted = linear(ab, 0.5, -2).plus(bias).gelu(Math.scalb(1.0, -11))
      val mistakes = Seq(
        linear(ab, 1, -2).plus(bias).gelu(0),
        linear(ab, 0.5, 1).plus(bias).gelu(0),
        linear(ab, 0.5, -2).gelu(0),
        linear(ab, 0.5, -2).plus(bias),
        linear(ab, 0.5, -2).plus(bias).relu
      ) ++ Option.when(arithmetic.isScaled)(linear(product(Some(1)), 0.5, -2).plus(bias).gelu(0))
      mistakes.foreach(wrong => assertThrows[TestFailedException](wanted.check(wrong.values)))
    }
  }
}
