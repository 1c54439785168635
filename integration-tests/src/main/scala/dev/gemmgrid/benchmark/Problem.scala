package dev.gemmgrid.benchmark

import java.util.stream.IntStream
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.functions.{col, udf}

/** A square matrix, uniform in [-1, 1), whose every entry can be computed alone and anywhere. */
final case class RandomMatrix(size: Int, seed: Long) {
  def apply(row: Int, column: Int): Double = {
    // SplitMix64, which can jump to any place in its sequence.
    var bits = ((seed * size + row) * size + column + 1) * 0x9e3779b97f4a7c15L
    bits = (bits ^ (bits >>> 30)) * 0xbf58476d1ce4e5b9L
    bits = (bits ^ (bits >>> 27)) * 0x94d049bb133111ebL
    ((bits ^ (bits >>> 31)) >> 11) * Math.ulp(1.0)
  }

  def row(index: Int): Array[Double] = {
    val values = new Array[Double](size)
    values.indices.foreach(column => values(column) = apply(index, column))
    values
  }

  /** `(id, values)`, one partition a core. */
  def rows(spark: SparkSession): DataFrame =
    spark.range(size.toLong).withColumn("values", udf((id: Long) => row(id.toInt)).apply(col("id")))
}

/** What is kept of one row of a result. */
final case class Sample(row: Int, length: Int, value: Double)

/** The product that every contender computes, and the check of one entry in each of its rows. */
final class Problem(val size: Int) {
  val left: RandomMatrix = RandomMatrix(size, seed = 1)
  val right: RandomMatrix = RandomMatrix(size, seed = 2)

  def flops: Double = 2.0 * size * size * size

  def matrixBytes: Long = java.lang.Double.BYTES.toLong * size * size

  def sampledColumn(row: Int): Int = (row.toLong * Problem.Stride % size).toInt

  /** SQL that turns a row `(id, values)` into the fields of its [[Sample]]. */
  def sampleColumns: Seq[String] =
    Seq("int(id)", "size(`values`)", s"`values`[int(id * ${Problem.Stride} % $size)]")

  def consume(result: DataFrame): Seq[Sample] =
    result
      .selectExpr(sampleColumns: _*)
      .collect()
      .toSeq
      .map(row => Sample(row.getInt(0), row.getInt(1), row.getDouble(2)))

  def check(samples: Seq[Sample]): Unit = {
    if (samples.map(_.row).sorted != (0 until size)) {
      sys.error(s"The result has ${samples.size} rows, which are not those from 0 to ${size - 1}")
    }
    for (sample <- samples) {
      val (value, bound) = reference(sample.row)
      val isRight = sample.length == size && Math.abs(sample.value - value) <= bound
      if (!isRight) sys.error(s"Found $sample; wanted length $size and $value within $bound")
    }
  }

  private lazy val reference: Array[(Double, Double)] = {
    val entries = new Array[(Double, Double)](size)
    IntStream.range(0, size).parallel().forEach(row => entries(row) = referenceFor(row))
    entries
  }

  private def referenceFor(row: Int): (Double, Double) = {
    val column = sampledColumn(row)
    var sum, magnitude = 0.0
    for (k <- 0 until size) {
      val term = left(row, k) * right(k, column)
      sum += term
      magnitude += Math.abs(term)
    }
    (sum, Precision.Fp64.bound(size, magnitude))
  }
}

object Problem {

  /** A prime, so that the samples reach every column as well. */
  private val Stride = 7919
}
