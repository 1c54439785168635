package dev.gemmgrid.integration

import dev.gemmgrid.GridMatrix
import dev.gemmgrid.benchmark.Precision.{Fp32, Fp64}
import org.apache.spark.{ml, mllib}
import org.apache.spark.sql.Row
import org.apache.spark.sql.functions.col
import org.apache.spark.sql.types._
import scala.jdk.CollectionConverters._

/** Every way into a matrix, and the input that is refused. */
class InputSuite extends SparkSuite("cpu", Deployment.local(2)) {
  private val whole = new Reference(Matrix(Seq(1, -2, 3), Seq(0, 4, -5)), Matrix.column(5, 1, -2))

  for (element <- Seq("tinyint", "smallint", "int", "bigint", "decimal(9, 2)", "decimal(30, 4)")) {
    test(s"arrays of $element compute in FP64") {
      def cast(matrix: Matrix) =
        fromRows(shuffledRows(matrix).withColumn("values", col("values").cast(s"array<$element>")))
      assertProduct(cast(whole.left).multiply(cast(whole.right)), whole, 1)
    }
  }

  test("M11: ml and mllib vectors, dense and sparse") {
    val kinds = Seq(
      ml.linalg.SQLDataTypes.VectorType ->
        Seq(ml.linalg.Vectors.dense(1, 2), ml.linalg.Vectors.sparse(2, Array(1), Array(4))),
      new mllib.linalg.VectorUDT ->
        Seq(mllib.linalg.Vectors.dense(1, 2), mllib.linalg.Vectors.sparse(2, Array(1), Array(4)))
    )
    for ((vectorType, vectors) <- kinds) {
      val rows = frame(new StructType().add("features", vectorType), 1, vectors.map(Row(_)))
      val product = GridMatrix.fromRows(rows, "features").multiply(grid(Matrix.column(5, 1)))
      assert(local(product) == Matrix.column(7, 4))
    }
  }

  test("numeric columns of mixed types, in the order given, with and without ids") {
    val rows = frame(
      "key string, z int, `a.b` float, m decimal(5, 1), unused string",
      2,
      Seq(Row("y", 1, 2.5f, BigDecimal("-3.5"), "?"), Row("x", 4, 5f, BigDecimal(6), "?"))
    )
    val columns = Seq("z", "m", "a.b")
    val byPosition = GridMatrix.fromRows(rows, columns.asJava)
    assert(byPosition.colIds().asScala == columns)
    assert(local(byPosition) == Matrix(Seq(1, -3.5, 2.5), Seq(4, 6, 5)))
    val byKey = GridMatrix.fromRows(rows, "key", columns.asJava)
    val product = byKey.multiply(grid(Matrix.column(100, 10, 1)))
    assert(rowsById(product) == Map("y" -> Seq(67.5), "x" -> Seq(465.0)))
  }

  test("rows without ids count by position, past empty partitions") {
    val reference = Reference.signed(3, 5, 2)
    def byPosition(matrix: Matrix) =
      GridMatrix.fromRows(frame("v array<double>", 8, matrix.rows.toSeq.map(Row(_))), "v")
    val product = byPosition(reference.left).multiply(byPosition(reference.right))
    assertProduct(product, reference, 1)
    assert(product.rowIds().asScala == Seq(0L, 1L, 2L))
  }

  test("entries sum repeated pairs, and allow unmatched keys unless told not to") {
    def entries(rows: Row*) =
      GridMatrix.fromEntries(frame("r string, c string, v int", 2, rows), "r", "c", "v")
    val bought = entries(Row("ann", "fig", 1), Row("bob", "nut", 7), Row("ann", "fig", 2))
    val prices = entries(Row("fig", "eur", 10), Row("yam", "eur", 99))
    assert(bought.multiply(prices).toEntries().collect().toSeq == Seq(Row("ann", "eur", 30.0)))
    assertRefused(bought.multiply(prices).option("unmatched", "error").toLocal())("unmatched")
  }

  test("local arrays of floats compute in FP32") {
    val reference = Reference.signed(5, 7, 3)
    def floats(matrix: Matrix) = GridMatrix.of(spark, matrix.rows.map(_.map(_.toFloat)))
    val product = floats(reference.left).multiply(floats(reference.right))
    assertProduct(product, reference, 1, precision = Fp32)
  }

  test("random matrices are signed, and fixed by their seed") {
    def random(seed: Long) = GridMatrix.random(spark, 41, 41, seed)
    val first = local(random(1))
    assert(first.entries.forall(value => value >= -1 && value < 1))
    assert(first.entries.min < -0.9 && first.entries.max > 0.9)
    assert(first.entries.distinct.size == 41 * 41)
    assert(local(random(2)) != first)
    assertProduct(
      random(1).multiply(random(2)),
      new Reference(first, local(random(2))),
      1,
      precision = Fp64
    )
  }

  test("M7: a matrix smaller than a block comes out without padding") {
    val a = grid(Matrix(Seq(1, 2, 0), Seq(0, 1, 3), Seq(4, 0, 1)))
    val square = force(a.multiply(a), 2, "summa").option("block-size", 1024)
    assert(rowsById(square) == Map(0L -> Seq(1, 4, 6), 1L -> Seq(12, 1, 6), 2L -> Seq(8, 8, 1)))
  }

  test("M8: operands that were computed in unequal blocks need no re-blocking") {
    def inBlocks(numRows: Int, numCols: Int, value: Double, blockSize: Long) = {
      val outer =
        grid(new Matrix(Array.fill(numRows, 1)(value))).multiply(grid(Matrix(Seq.fill(numCols)(1))))
      force(outer, 2, "summa").option("block-size", blockSize)
    }
    val product = inBlocks(4, 6, 1, blockSize = 3).multiply(inBlocks(6, 2, 2, blockSize = 4))
    assert(local(product) == new Matrix(Array.fill(4, 2)(12)))
  }

  private def one = grid(Matrix.column(1, 1))

  test("a null row or element names the operand and the row") {
    def rows(last: Any) =
      fromRows(
        frame("id long, values array<double>", 1, Seq(Row(70L, Seq(1.0, 2.0)), Row(71L, last)))
      )
    assertRefused(rows(null).multiply(one).toLocal())("left", "null", 71)
    assertRefused(one.transpose().multiply(rows(Seq[Any](1.0, null))).toLocal())(
      "right",
      "null",
      71
    )
  }

  test("a null id, cell or entry is refused") {
    assertRefused(withIds("string", (null, Seq(1, 2))).multiply(one).toLocal())(
      "left",
      "null",
      "id"
    )
    val cells = frame("id long, x double, y double", 1, Seq(Row(71L, 1.0, null)))
    assertRefused(GridMatrix.fromRows(cells, "id", Seq("x", "y").asJava).toLocal())("null", 71)
    for (entry <- Seq(Row(null, 0, 1.0), Row(0, null, 1.0), Row(0, 0, null))) {
      val entries = frame("r int, c int, v double", 1, Seq(entry))
      assertRefused(GridMatrix.fromEntries(entries, "r", "c", "v").toLocal())("null")
    }
  }

  test("a ragged row names the operand, the row and both sizes, in one partition or across two") {
    val rows = Seq(Row(70L, Seq.fill(5)(1.0)), Row(71L, Seq.fill(3)(1.0)))
    for (partitions <- 1 to 2) {
      val ragged = fromRows(frame("id long, values array<double>", partitions, rows))
      assertRefused(ragged.multiply(grid(Matrix.signed(5, 1, 1))).toLocal())("left", 71, 5, 3)
    }
    assertRefused(grid(Matrix(Seq.fill(5)(1), Seq.fill(3)(1))).toLocal())(5, 3)
  }

  test("a shape mismatch names both sizes") {
    val product = grid(Matrix.signed(2, 5, 1)).multiply(grid(Matrix.signed(7, 3, 1)))
    assertRefused(product.toLocal())(5, 7)
  }

  test("a missing or unfit column is named, with its type") {
    val rows = frame("id map<int, int>, text array<string>, values array<double>", 1, Nil)
    assertRefused(GridMatrix.fromRows(rows, "absent").toLocal())("absent")
    assertRefused(GridMatrix.fromRows(rows, "text").toLocal())("text", "array<string>")
    assertRefused(fromRows(rows).toLocal())("id", "map<int")
  }

  test("a matrix without rows gives a product without rows") {
    val none = fromRows(frame("id long, values array<double>", 2, Nil)).withShape(0, 2)
    for (algorithm <- Algorithms.All) {
      val product = force(none.multiply(one), 2, algorithm)
      assert((product.numRows(), product.numCols()) == ((0, 1)))
      assert(product.toLocal().isEmpty && product.toRows().isEmpty)
    }
  }

  test("an empty sum is zero") {
    val none = fromRows(frame("id long, values array<double>", 2, Nil)).withShape(0, 2)
    for (algorithm <- Algorithms.All) {
      assert(
        local(force(none.transpose().multiply(none), 2, algorithm)) == Matrix(Seq(0, 0), Seq(0, 0))
      )
    }
  }

  private def sparse(numRows: Long, numCols: Long, entries: Row*) = GridMatrix
    .fromEntries(frame("r long, c long, v double", 1, entries), "r", "c", "v")
    .withShape(numRows, numCols)

  test("M3: more than 65,535 columns") {
    val x = sparse(2, 70000, Row(0L, 0L, 2.0), Row(0L, 69999L, 3.0), Row(1L, 69999L, 4.0))
    assert(
      x.transpose().multiply(x).toEntries().collect().toSet ==
        Set(Row(0L, 0L, 4.0), Row(0L, 69999L, 6.0), Row(69999L, 0L, 6.0), Row(69999L, 69999L, 25.0))
    )
  }

  test("M4: a huge shape with few entries, which is never gathered on the driver") {
    val size = 200000000L
    val a = sparse(size, size, Row(0L, size - 1, 2.0), Row(size - 1, 5L, 3.0))
    val square = a.multiply(a)
    assert(square.toEntries().collect().toSeq == Seq(Row(0L, 5L, 6.0)))
    assertRefused(square.toLocal())(size)
  }
}
