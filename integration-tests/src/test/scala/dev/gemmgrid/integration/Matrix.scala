package dev.gemmgrid.integration

import java.nio.file.{Files, Path}
import scala.util.Random

/** A matrix in the test's own memory, row by row. */
final class Matrix(val rows: Array[Array[Double]]) {
  def numRows: Int = rows.length

  def numCols: Int = rows.headOption.fold(0)(_.length)

  def transpose: Matrix = new Matrix(rows.transpose)

  def entries: Iterator[Double] = rows.iterator.flatMap(_.iterator)

  def map(change: Double => Double): Matrix = new Matrix(rows.map(_.map(change)))

  def writeCsv(path: Path): Path =
    Files.writeString(path, rows.map(_.mkString(",")).mkString("", "\n", "\n"))

  /** NaN equals NaN here, and the two zeros equal each other. */
  override def equals(other: Any): Boolean = other match {
    case that: Matrix =>
      rows.corresponds(that.rows)(_.corresponds(_)((x, y) => x == y || x.isNaN && y.isNaN))
    case _ => false
  }

  override def hashCode: Int = (numRows, numCols).hashCode

  override def toString: String =
    rows.take(8).map(_.take(8).mkString("(", ", ", ")")).mkString(s"$numRows x $numCols: ", " ", "")
}

object Matrix {
  def apply(rows: Seq[Double]*): Matrix = new Matrix(rows.map(_.toArray).toArray)

  def column(values: Double*): Matrix = Matrix(values).transpose

  /** Uniform in [-1, 1), so that sums stay near zero and a missing term shows. */
  def signed(numRows: Int, numCols: Int, seed: Int): Matrix = {
    val random = new Random(seed)
    new Matrix(Array.fill(numRows, numCols)(2 * random.nextDouble() - 1))
  }

  def parseCsv(lines: Seq[String]): Matrix =
    new Matrix(lines.map(_.split(',').map(_.toDouble)).toArray)
}
