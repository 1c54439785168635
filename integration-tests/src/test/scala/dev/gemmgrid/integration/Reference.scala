package dev.gemmgrid.integration

import dev.gemmgrid.benchmark.Precision
import org.scalatest.Assertions._

/** The product by plain loops, with the sums of magnitudes that bound each entry's error. */
final class Reference(val left: Matrix, val right: Matrix) {
  require(left.numCols == right.numRows, s"Cannot multiply $left by $right")

  private val sums, magnitudes = Array.ofDim[Double](left.numRows, right.numCols)
  locally {
    val isFinite = right.rows.map(_.forall(_.isFinite))
    for (i <- 0 until left.numRows; k <- 0 until left.numCols) {
      val factor = left.rows(i)(k)
      if (factor != 0 || !isFinite(k)) accumulate(factor, right.rows(k), sums(i), magnitudes(i))
    }
  }

  def product: Matrix = new Matrix(sums)

  def check(actual: Matrix, precision: Precision = Precision.Fp64): Unit = {
    assert(actual.numRows == left.numRows)
    for (i <- sums.indices) {
      assert(actual.rows(i).length == right.numCols)
      for (j <- sums(i).indices) {
        val (found, wanted) = (actual.rows(i)(j), sums(i)(j))
        val bound = precision.bound(left.numCols, magnitudes(i)(j))
        val isRight =
          if (wanted.isFinite) Math.abs(found - wanted) <= bound else wanted.compare(found) == 0
        if (!isRight) fail(s"Entry ($i, $j) is $found, not $wanted within $bound")
      }
    }
  }

  private def accumulate(
      factor: Double,
      row: Array[Double],
      sum: Array[Double],
      magnitude: Array[Double]
  ): Unit = {
    var j = 0
    while (j < row.length) {
      sum(j) += factor * row(j)
      magnitude(j) += Math.abs(factor * row(j))
      j += 1
    }
  }
}

object Reference {

  /** Of signed matrices, `m` by `k` and `k` by `n`. */
  def signed(m: Int, k: Int, n: Int): Reference =
    new Reference(Matrix.signed(m, k, seed = 1), Matrix.signed(k, n, seed = 2))
}
