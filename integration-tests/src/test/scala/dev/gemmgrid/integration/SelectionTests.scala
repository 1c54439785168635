package dev.gemmgrid.integration

import dev.gemmgrid.Direction.{EACH_COLUMN, EACH_ROW}
import dev.gemmgrid.GridMatrix
import dev.gemmgrid.GridMatrix.{full, hstack, identity, vstack}
import dev.gemmgrid.benchmark.Precision.{Fp32, Fp64}
import org.apache.spark.sql.Row
import scala.jdk.CollectionConverters._

/** Broadcasting, selections and stacks, and the ids and types that they give. */
trait SelectionTests extends DeviceTests {
  private def named =
    withIds("string", "c" -> Seq(7, 8, 9), "a" -> Seq(1, 2, 3), "b" -> Seq(4, 5, 6))

  private def valueType(matrix: GridMatrix) =
    matrix.toEntries().schema("value").dataType.simpleString

  testOnDevices("a column is matched by id, and meets a row in an outer sum") {
    val weights = withIds("string", "b" -> Seq(10), "c" -> Seq(100), "a" -> Seq(1))
    assert(local(named.times(weights)) == Matrix(Seq(1, 2, 3), Seq(40, 50, 60), Seq(700, 800, 900)))
    assert(rowsById(grid(Matrix(Seq(1, 2))).subtract(weights))("c") == Seq(-99, -98))
    assert(local(named.gt(named.mean()).where(named, -1).sum(EACH_ROW)) == Matrix.column(-3, 4, 24))
    assertRefused(named.times(withIds("string", "a" -> Seq(1), "b" -> Seq(2))).toLocal())("\"c\"")
  }

  testOnDevices("floats with a number stay floats, and with doubles become doubles") {
    val x = shuffled(Matrix(Seq(1, 2), Seq(3, 4)), Fp32)
    assert(
      Seq(x.divide(3), x.sum(), x.pow(x), x.cast("double").cast("float"))
        .map(valueType)
        .distinct == Seq("float")
    )
    assert(
      Seq(x.add(grid(Matrix.column(1))), x.cast("double")).map(valueType).distinct == Seq("double")
    )
    assert(x.divide(3).toLocal()(0)(0) == (1f / 3).toDouble)
    assertRefused(x.cast("int"))("float or double", "int")
  }

  testOnDevices("slices and selections keep ids, in the order that is asked for") {
    assert(rowsById(named.slice(1, 3, 0, 2)) == Map("b" -> Seq(4, 5), "c" -> Seq(7, 8)))
    val picked = named.selectRows(Seq("c", "a").asJava).selectCols(Seq(2, 0).map(Int.box).asJava)
    assert(
      picked.rowIds().asScala == Seq("c", "a") && local(picked) == Matrix(Seq(9, 7), Seq(3, 1))
    )
    val wanted = frame("name string", 2, Seq("c", "b", "c").map(Row(_)))
    assert(local(named.transpose().selectCols(wanted).sum(EACH_COLUMN)) == Matrix(Seq(15, 24)))
    assert(rowsById(named.diagonal()) == Map("a" -> Seq(1), "b" -> Seq(5), "c" -> Seq(9)))
  }

  test("a product reads only the rows that are selected") {
    val x = ordered(Matrix.signed(900, 40, 1)).matrix
    val product = x.slice(10, 20, 0, 40).multiply(x.slice(30, 35, 0, 40).transpose())
    val cells = Matrix.signed(900, 40, 1).rows
    new Reference(new Matrix(cells.slice(10, 20)), new Matrix(cells.slice(30, 35)).transpose)
      .check(local(product), Fp64)
    assert(steps(product.report()).size == 1 && uploaded(product.report()) < 8 * 900 * 40 / 4)
  }

  test("a selection of what is not there names it") {
    assertRefused(named.selectRows(Seq("z").asJava).toLocal())("no row", "z")
    assertRefused(named.selectRows(Seq(Int.box(1)).asJava).toLocal())("type", "string")
    assertRefused(named.slice(0, 4, 0, 1).toLocal())("3 rows", "up to 4")
    assertRefused(named.selectRows(frame("a string, b string", 1, Nil)))("one column")
  }

  testOnDevices("stacks match the other axis by id, and keep NaN in its place") {
    val extra = withIds("string", "b" -> Seq(Double.NaN), "a" -> Seq(0), "c" -> Seq(-1))
    val wide = hstack(extra, named, extra.times(2))
    assert(
      local(wide) == Matrix(
        Seq(0, 1, 2, 3, 0),
        Seq(Double.NaN, 4, 5, 6, Double.NaN),
        Seq(-1, 7, 8, 9, -2)
      )
    )
    val tall = vstack(withIds("string", "z" -> Seq(0, 0, 1)), named)
    assert(tall.rowIds().asScala == Seq("z", "a", "b", "c"))
    assert(local(tall.multiply(full(spark, 3, 1, 2))) == Matrix.column(2, 12, 30, 48))
    assertRefused(vstack(named, extra).toLocal())("Cannot stack", "3 x 3", "3 x 1")
    assertRefused(vstack(named, named).add(named).toLocal())("\"a\"")
  }

  testOnDevices("identity and full take part like any matrix") {
    val x = shuffled(Matrix(Seq(1, 2), Seq(3, 4)))
    assert(local(x.add(identity(spark, 2).times(10))) == Matrix(Seq(11, 2), Seq(3, 14)))
    assert(local(full(spark, 1, 2, Double.NaN)) == Matrix(Seq(Double.NaN, Double.NaN)))
    assert(identity(spark, 3000).sum().item() == 3000)
  }
}
