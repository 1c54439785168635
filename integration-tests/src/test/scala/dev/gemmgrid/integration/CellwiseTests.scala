package dev.gemmgrid.integration

import dev.gemmgrid.GridMatrix
import dev.gemmgrid.benchmark.Arithmetic
import dev.gemmgrid.benchmark.Precision.{Fp32, Fp64}
import org.apache.spark.sql.Row

/** Sums, activations, gradients and norms without a product, and how their cells are matched. */
trait CellwiseTests extends EngineSuite {
  private def entries(cells: (Int, Int, Double)*) =
    GridMatrix.fromEntries(
      frame("r int, c int, v double", 2, cells.map(Row.fromTuple)),
      "r",
      "c",
      "v"
    )

  test("a whole formula is one pass, in doubles and in floats") {
    for (stored <- Seq(Fp64, Fp32)) {
      val (x, c, bias) =
        (signed(37, 23, 1, stored), signed(37, 23, 3, stored), signed(1, 23, 4, stored))
      assert(steps(assertRight((x * 3 - c + bias).gelu)).size == 1)
      assertRight((x.relu * -2).geluBackward(c).reluBackward(x + c))
    }
  }

  test("the bias gradient is not rounded by the session's precision") {
    val gradient = signed(37, 23, 1, Fp32).geluBackward(signed(37, 23, 3, Fp32))
    val sums = ordered(Matrix(Seq.fill(37)(1.0)), Fp32).times(gradient, Arithmetic.Fp32)
    withSetting("precision", "fp8")(assertRight(sums.copy(gradient.matrix.biasGradient())))
  }

  test("the norm neither overflows nor vanishes, and keeps NaN") {
    for (exponent <- Seq(0, 1000, -1000)) {
      val cells = Matrix(Seq(3, 0), Seq(-4, 12)).map(Math.scalb(_, exponent))
      assert(Math.abs(Math.scalb(shuffled(cells).norm(), -exponent) - 13) < 1e-14)
    }
    assert(shuffled(Matrix.column(Double.PositiveInfinity, 1, Double.NaN)).norm().isNaN)
    assert(shuffled(Matrix.column(Double.NegativeInfinity, 1)).norm().isPosInfinity)
    val row = grid(Matrix(Seq(3, 4)))
    assert(row.transpose().multiply(row).norm() == 25)
    assert(row.subtract(row).norm() == 0)
  }

  test("rows are added by id, and one row to all of them, on either side") {
    val x = withIds("string", "b" -> Seq(1, 2), "a" -> Seq(3, 4))
    val y = withIds("string", "a" -> Seq(10, 20), "b" -> Seq(30, 40))
    val row = grid(Matrix(Seq(100, 200)))
    assert(rowsById(x.subtract(y)) == Map("a" -> Seq(-7, -16), "b" -> Seq(-29, -38)))
    assert(rowsById(row.subtract(x)) == Map("a" -> Seq(97, 196), "b" -> Seq(99, 198)))
  }

  test("transposed terms, with and without a product") {
    val (x, turned) = (signed(37, 23, 3), signed(23, 37, 5))
    val product = signed(37, 29, 1).times(signed(29, 23, 2))
    assertRight(turned.t - x)
    assertRight(product + turned.t + signed(23, 1, 6).t)
    assertRight((product.t * 2 - turned).relu.t.geluBackward(turned.t))
  }

  test("sparse terms keep the cells of both, and a declared shape gets the bias everywhere") {
    val (x, y) = (entries((0, 0, 1), (2, 1, 2)), entries((2, 1, 10), (5, 3, 20)))
    assert(
      x.subtract(y).toEntries().collect().toSet == Set(
        Row(0, 0, 1.0),
        Row(2, 1, -8.0),
        Row(5, 3, -20.0)
      )
    )
    val biased = x.withShape(4, 3).add(grid(Matrix(Seq(10, 20, 30))))
    assert(
      local(biased) == Matrix(Seq(11, 20, 30), Seq(10, 20, 30), Seq(10, 22, 30), Seq(10, 20, 30))
    )
    assert(
      local(grid(Matrix(Seq(1, 1), Seq(1, 1), Seq(1, 1))).add(x)) == Matrix(
        Seq(2, 1),
        Seq(1, 1),
        Seq(1, 3)
      )
    )
  }

  test("terms that do not match are an error with both shapes, or the id") {
    val x = grid(Matrix.signed(7, 5, 1))
    assertRefused(x.add(grid(Matrix.signed(7, 4, 1))).toLocal())("7 x 5", "7 x 4")
    assertRefused(x.subtract(grid(Matrix.signed(6, 5, 1))).toLocal())("7 x 5", "6 x 5")
    assertRefused(x.reluBackward(grid(Matrix.signed(2, 5, 1))).toLocal())("7 x 5", "2 x 5")
    assertRefused(x.relu().option("precision", "bf16"))("precision", "multiply")
    val sum = withIds("string", "ann" -> Seq(1), "bob" -> Seq(2))
      .add(withIds("string", "ann" -> Seq(10), "bob" -> Seq(20), "eve" -> Seq(30)))
    assertRefused(sum.toLocal())("eve", "unmatched")
    assert(local(sum.option("unmatched", "zero")) == Matrix.column(11, 22, 30))
  }
}
