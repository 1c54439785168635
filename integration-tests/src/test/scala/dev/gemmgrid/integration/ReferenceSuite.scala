package dev.gemmgrid.integration

import dev.gemmgrid.benchmark.Precision.{Fp32, Fp64}
import org.scalatest.exceptions.TestFailedException
import org.scalatest.funsuite.AnyFunSuite

/** The judge of all other suites must itself tell right from wrong. */
class ReferenceSuite extends AnyFunSuite {
  private val reference = Reference.signed(7, 29, 5)

  test("multiplies") {
    val product = new Reference(Matrix(Seq(1, -2), Seq(3, 4)), Matrix.column(5, 6)).product
    assert(product == Matrix.column(-7, 39))
  }

  test("allows single precision only where it was asked for") {
    val rounded = reference.product.map(_.toFloat.toDouble)
    reference.check(rounded, Fp32)
    assertThrows[TestFailedException](reference.check(rounded, Fp64))
  }

  test("refuses a missing term, a NaN and a wrong shape") {
    val shorter = new Reference(
      new Matrix(reference.left.rows.map(_.init)),
      new Matrix(reference.right.rows.init)
    )
    val padded = new Matrix(reference.product.rows.map(_ :+ 0.0))
    for (wrong <- Seq(shorter.product, reference.product.map(_ => Double.NaN), padded)) {
      assertThrows[TestFailedException](reference.check(wrong, Fp32))
    }
  }
}
