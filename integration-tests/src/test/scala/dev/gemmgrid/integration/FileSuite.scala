package dev.gemmgrid.integration

import dev.gemmgrid.GridMatrix
import java.nio.file.Path
import org.apache.spark.sql.{Row, SaveMode}
import scala.jdk.CollectionConverters._

/** Products from and to files, and every public Matrix Market file of the test data. */
class FileSuite extends SparkSuite("cpu", Deployment.local(2)) {
  private def read(path: Path) = GridMatrix.read(spark, path.toString)

  private val reference = Reference.signed(13, 11, 7)
  private lazy val product = force(productOf(reference), 2, "summa").option("block-size", 4)

  for (format <- OtherSparkApplication.FORMATS.asScala) {
    test(s"a product written as .$format reads back unchanged") {
      val path = Environment.newFolder().resolve(s"c.$format")
      product.write(path.toString)
      assert(path.toFile.isFile == (format != "parquet"))
      assert(local(read(path)) == local(product))
    }
  }

  for (format <- Seq("csv", "parquet")) test(s".$format keeps the labels of both axes") {
    val rows =
      frame("key string, z double, a double", 2, Seq(Row("y", 1.0, 2.0), Row("x", 3.0, 4.0)))
    val table = GridMatrix.fromRows(rows, "key", Seq("z", "a").asJava)
    val path = Environment.newFolder().resolve(s"labelled.$format")
    table.multiply(table.transpose()).multiply(table).write(path.toString)
    val copy = read(path)
    assert(copy.rowIds().asScala == Seq("x", "y") && copy.colIds().asScala == Seq("z", "a"))
    assert(local(copy) == Matrix(Seq(86, 122), Seq(38, 54)))
  }

  test("an existing output is replaced only when asked") {
    val path = Environment.newFolder().resolve("c.mtx")
    grid(Matrix.column(1)).write(path.toString)
    assertRefused(product.write(path.toString))("c.mtx", "exists")
    assert(MatrixMarket.read(path) == Matrix.column(1))
    product.write(path.toString, SaveMode.Overwrite)
    reference.check(MatrixMarket.read(path))
  }

  /** Frobenius norms as SciPy gives them, to twelve digits. */
  private val norms = Map(
    "west0067.mtx" -> 13.1216689698,
    "west0479.mtx" -> 710459.151843,
    "cryg2500.mtx" -> 42849.9963558,
    "494_bus.mtx" -> 57513.1596173,
    "LFAT5.mtx" -> 25132818.0996,
    "plskz362.mtx" -> 8.15234790038,
    "karate.mtx" -> Math.sqrt(156),
    "ash219.mtx" -> Math.sqrt(438),
    "lp_afiro.mtx" -> 11.1934773864,
    "lpi_galenet.mtx" -> Math.sqrt(22)
  )

  private val refusals = Map(
    "eye3_complex.mtx" -> Seq[Any]("complex"),
    "invalid_bad_symmetry.mtx" -> Seq[Any]("___"),
    "invalid_indices_out_of_range_1.mtx" -> Seq[Any]("line 5", 5000, 7),
    "invalid_truncated_line_1.mtx" -> Seq[Any]("line 5")
  )

  private def forEveryFile(folder: String)(check: (Path, String) => Any): Unit = {
    val files = Environment.data(folder).toFile.listFiles().sorted
    assert(files.nonEmpty)
    for (file <- files) withClue(s"${file.getName}:")(check(file.toPath, file.getName))
  }

  /** Returns the matrix, once it is known to be read exactly and to multiply on either side. */
  private def assertReadsAndMultiplies(path: Path): Matrix = {
    val (wanted, matrix) = (MatrixMarket.read(path), read(path))
    val found = local(matrix)
    assert(found == wanted)
    val onRight = new Reference(wanted, Matrix.signed(wanted.numCols, 3, seed = 1))
    assertForced(matrix.multiply(grid(onRight.right)), onRight, 2, "summa")
    val onLeft = new Reference(Matrix.signed(3, wanted.numRows, seed = 2), wanted)
    assertProduct(grid(onLeft.left).multiply(matrix), onLeft, 1)
    found
  }

  test("every SuiteSparse matrix") {
    forEveryFile("suitesparse") { (path, name) =>
      val norm = Math.sqrt(assertReadsAndMultiplies(path).entries.map(value => value * value).sum)
      assert(Math.abs(norm / norms(name) - 1) < 1e-11)
    }
  }

  test("every odd or invalid Matrix Market file") {
    forEveryFile("matrix-market") { (path, name) =>
      refusals.get(name) match {
        case Some(words) => assertRefused(read(path).toLocal())(name +: words: _*)
        case None        => assertReadsAndMultiplies(path)
      }
    }
  }
}
