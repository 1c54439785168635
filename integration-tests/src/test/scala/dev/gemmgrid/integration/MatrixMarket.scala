package dev.gemmgrid.integration

import java.nio.file.{Files, Path}
import scala.jdk.CollectionConverters._

/** A reader of valid Matrix Market files that shares nothing with gemmgrid's. */
object MatrixMarket {
  def read(path: Path): Matrix = {
    val lines = Files.readAllLines(path).asScala.toSeq.map(_.trim.toLowerCase)
    val banner = lines.head.split("\\s+").toSet
    val body = lines.filterNot(line => line.isEmpty || line.startsWith("%")).map(_.split("\\s+"))
    val (numRows, numCols) = (body.head(0).toInt, body.head(1).toInt)
    val mirror = if (banner("symmetric")) 1 else if (banner("skew-symmetric")) -1 else 0

    val entries = if (banner("array")) {
      val stored = for {
        j <- 0 until numCols
        i <- 0 until numRows if mirror == 0 || i > j || i == j && mirror == 1
      } yield (i, j)
      stored.zip(body.tail.map(fields => number(fields(0))))
    } else {
      body.tail.map(fields =>
        (fields(0).toInt - 1, fields(1).toInt - 1) -> fields.lift(2).fold(1.0)(number)
      )
    }

    val rows = Array.ofDim[Double](numRows, numCols)
    for (((i, j), value) <- entries) {
      rows(i)(j) += value
      if (mirror != 0 && i != j) rows(j)(i) += mirror * value
    }
    new Matrix(rows)
  }

  private def number(text: String): Double = text.replace("inf", "Infinity").toDouble
}
