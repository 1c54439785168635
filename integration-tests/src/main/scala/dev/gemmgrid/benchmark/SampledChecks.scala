package dev.gemmgrid.benchmark

import dev.gemmgrid.GridMatrix
import java.util.stream.IntStream
import org.apache.spark.sql.functions.col

/** Checks of large results, of which only samples reach the driver. */
object SampledChecks {

  /** Primes, so that the samples fall in every tile, and anywhere within one. */
  private val RowStride = 13
  private val ColumnStride = 7919

  def product(
      result: GridMatrix,
      left: Operand,
      right: Operand,
      arithmetic: Arithmetic,
      onGpu: Boolean
  ): Unit = {
    val size = left.size
    val samples = result
      .toRows()
      .where(s"id % $RowStride = 0")
      .selectExpr("int(id)", s"int(id * $ColumnStride % $size) as place", "`values`")
      .selectExpr("id", "place", "double(`values`[place])")
      .collect()
    if (samples.map(_.getInt(0)).sorted.toSeq != (0 until size by RowStride)) {
      sys.error(s"The result's rows are not those from 0 to ${size - 1}")
    }
    def scale(operand: Operand, to: NumberType) =
      if (arithmetic.isScaled) arithmetic.scaleFor(to, operand.peak) else 1.0
    val (leftScale, rightScale) = (scale(left, arithmetic.left), scale(right, arithmetic.right))
    java.util.Arrays.stream(samples).parallel().forEach { sample =>
      val (row, column, found) = (sample.getInt(0), sample.getInt(1), sample.getDouble(2))
      var sum, magnitude = 0.0
      for (k <- 0 until size) {
        val term = arithmetic.left.round(left(row, k) * leftScale) *
          arithmetic.right.round(right(k, column) * rightScale)
        sum += term
        magnitude += Math.abs(term)
      }
      val wanted = sum / leftScale / rightScale
      val bound = arithmetic.relativeBound(size, onGpu) * magnitude / leftScale / rightScale
      val isRight = Math.abs(found - wanted) <= bound
      if (!isRight) sys.error(s"Entry ($row, $column) is $found, not $wanted within $bound")
    }
  }

  /**
   * The first and last rows of `x = gelu(x weights + bias)`, layer after layer, in BF16. A
   * worst-case bound would outgrow the values. But a layer keeps a row's length, and so its
   * error's, and adds at most one rounding: the bound is their sum, in the Euclidean norm.
   */
  def chain(result: GridMatrix, input: Operand, layers: Seq[(Operand, Operand)]): Unit = {
    val ids = Seq(0, input.size - 1).distinct
    val found = result.toRows().where(col("id").isin(ids: _*)).collect().sortBy(_.getLong(0))
    if (found.length != ids.size) sys.error(s"The result lacks one of the rows $ids")
    val wanted = layers.foldLeft(ids.map(input.doubles).toArray) { case (rows, (weights, bias)) =>
      layer(rows, weights, bias)
    }
    val bound = layers.size * NumberType.Bf16.unitRoundoff
    for ((row, reference) <- found.zip(wanted)) {
      val errors = row.getSeq[Float](1).lazyZip(reference).map(_.toDouble - _)
      val error = Math.sqrt(errors.map(e => e * e).sum / reference.map(x => x * x).sum)
      val isRight = errors.size == input.size && error <= bound
      if (!isRight) sys.error(s"Row ${row.get(0)} is off by $error of its length, above $bound")
    }
  }

  private def layer(rows: Array[Array[Double]], weights: Operand, bias: Operand) = {
    val rounded = rows.map(_.map(NumberType.Bf16.round))
    val next = Array.ofDim[Double](rows.length, weights.size)
    IntStream.range(0, weights.size).parallel().forEach { column =>
      val sums = Array.fill(rows.length)(bias(0, column))
      var k = 0
      while (k < weights.size) {
        val weight = NumberType.Bf16.round(weights(k, column))
        var row = 0
        while (row < sums.length) {
          sums(row) += rounded(row)(k) * weight
          row += 1
        }
        k += 1
      }
      sums.indices.foreach(row => next(row)(column) = Arithmetic.gelu(sums(row)))
    }
    next
  }
}
