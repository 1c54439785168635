package dev.gemmgrid.integration

import dev.gemmgrid.{GridMatrix, Metric}
import java.nio.file.Files
import java.sql.{Date, Timestamp}
import org.apache.spark.mllib.linalg.Vectors
import org.apache.spark.mllib.linalg.distributed.RowMatrix
import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.functions.{col, monotonically_increasing_id}
import scala.jdk.CollectionConverters._

/** Rows and columns meet the right partners, whatever form a matrix has been through. */
class PartnerSuite extends SparkSuite("cpu", SqlTests.deployment) {
  private def path(name: String) = Environment.newFolder().resolve(name).toString

  private def through(name: String)(matrix: GridMatrix): GridMatrix = {
    val file = path(name)
    matrix.write(file)
    GridMatrix.read(spark, file)
  }

  /** The forms that hold ids of any type, in any order. */
  private val wholeForms = Seq[(String, GridMatrix => GridMatrix)](
    "toRows" -> (matrix => fromRows(matrix.toRows().repartition(2))),
    "Parquet" -> through("m.parquet"),
    "Parquet, with an option" -> (through("m.parquet")(_).option("missing", "zero"))
  )
  private val allForms = wholeForms ++ Seq("m.csv", "m.npy", "m.mtx").map(n => n -> through(n) _)

  private def ones(rows: Int, cols: Int) = grid(new Matrix(Array.fill(rows, cols)(1.0)))

  private def entries(idType: String, cells: (Any, Any, Double)*) = GridMatrix.fromEntries(
    frame(s"i $idType, j $idType, x double", 1, cells.map(Row.fromTuple)),
    "i",
    "j",
    "x"
  )

  private def tens = entries("int", (0, 1, 10), (0, 2, 20), (0, 3, 30))
  private def unit = entries("int", (1, 0, 1))

  // Rows without ids

  private def samples =
    spark.range(0, 1000, 1, 3).selectExpr("array(double(id), 1D) features", "double(id) label")

  private def saved(rows: DataFrame) = {
    val folder = path("samples")
    rows.write.parquet(folder)
    spark.read.parquet(folder)
  }

  private def moments(features: DataFrame, labels: DataFrame) = GridMatrix
    .fromRows(features, "features")
    .transpose()
    .multiply(GridMatrix.fromRows(labels, Seq("label").asJava))

  private val Moments = Matrix.column(332833500, 499500)

  test("W1: rows without ids do not meet in an order that Spark does not fix") {
    val files = saved(samples)
    val unfixed = Seq(
      files.repartition(4),
      files.distinct(),
      files.join(samples.select("label"), "label"),
      files.withColumn("group", col("label") % 7).orderBy("group"),
      files.limit(900)
    )
    for (rows <- unfixed) assertRefused(moments(rows, rows).toLocal())("order", "id column")
    val x = GridMatrix.fromRows(unfixed.head, "features")
    assertRefused(x.add(ones(1000, 2)).toLocal())("order", "left")
    assertRefused(ones(1, 1000).multiply(fromRows(x.toRows())).toLocal())("order", "right")
  }

  test("rows without ids meet where Spark fixes their order") {
    val files = saved(samples)
    val fixed = Seq(
      samples,
      files,
      saved(samples.coalesce(1)).where("label >= 0"),
      files.repartition(4).orderBy(col("label").desc),
      files.repartition(4).localCheckpoint()
    )
    for (rows <- fixed) assert(local(moments(rows, rows.select("label"))) == Moments)
  }

  test("two folders do not meet by position, since Spark deals their files by size") {
    assertRefused(moments(saved(samples), saved(samples)).toLocal())("order")
  }

  test("a matrix in no fixed order still meets what is made of it") {
    val x = GridMatrix.fromRows(samples.repartition(4), "features")
    val first = x.multiply(grid(Matrix.column(1, 0)))
    assert(local(x.transpose().multiply(first)) == Moments)
    assert(local(x.transpose().multiply(fromRows(first.toRows()))) == Moments)
    assert(x.transpose().add(x.transpose().relu()).numCols() == 1000)
  }

  test("ids that only number shuffled rows are no better, unless they are cached") {
    val rows = samples.repartition(4).withColumn("n", monotonically_increasing_id())
    def product = GridMatrix
      .fromRows(rows, "n", "features")
      .transpose()
      .multiply(GridMatrix.fromRows(rows, "n", Seq("label").asJava))
    assertRefused(product.toLocal())("order")
    rows.cache()
    assert(local(product) == Moments)
  }

  test("MLlib's rows meet others only in a fixed order") {
    val vectors = context.parallelize((1 to 6).map(i => Vectors.dense(i.toDouble)), 2)
    val x = GridMatrix.fromRowMatrix(new RowMatrix(vectors))
    val again = GridMatrix.fromRowMatrix(x.toRowMatrix())
    assert(local(x.transpose().multiply(again)) == Matrix.column(91))
    val mixed = GridMatrix.fromRowMatrix(new RowMatrix(vectors.repartition(3)))
    assertRefused(x.transpose().multiply(mixed).toLocal())("order", "right")
  }

  // Positions

  for ((name, form) <- allForms) test(s"W2: positions stay positions through $name") {
    val back = form(ones(3, 2))
    assertRefused(ones(2, 768).multiply(back).toLocal())("768 columns", "3 rows")
    assertRefused(entries("int", (0, 7, 1)).multiply(back).toLocal())(7, "out of range")
    assert(local(ones(1, 3).multiply(back)) == Matrix(Seq(3, 3)))
  }

  test("W2: the rows of a folder without ids are positions") {
    val folder = path("parts")
    spark.range(0, 3, 1, 3).selectExpr("array(1D, 1D) v").write.parquet(folder)
    assertRefused(ones(2, 768).multiply(GridMatrix.read(spark, folder)).toLocal())("3 rows")
  }

  test("rows that a filter has taken out are not taken for zeros") {
    val some = fromRows(ones(3, 2).toRows().where("id != 1"))
    assert(some.rowIds().asScala == Seq(0L, 2L))
    assertRefused(ones(1, 3).multiply(some).toLocal())("only 2 of the 3", "withShape")
  }

  test("explain says when it pads, and only then") {
    val padded = ones(1, 3).multiply(unit)
    assertMentions(padded.explainString(), "padding", "right operand's rows lack 2 of 3")
    assertMentions(tens.add(unit).explainString(), "left operand's columns lack 1 of 4")
    assert(!ones(1, 3).multiply(ones(3, 1)).explainString().contains("padding"))
  }

  // Ids

  for ((name, form) <- wholeForms) {
    test(s"W4: the ids of entries survive $name") {
      val back = form(tens)
      assert(back.rowIds().asScala == Seq(0) && back.colIds().asScala == Seq(1, 2, 3))
      assert(local(back.multiply(unit)) == Matrix.column(10))
      assert(local(unit.transpose().multiply(form(tens.transpose()))) == Matrix.column(10))
    }

    test(s"names keep their order on both axes through $name") {
      val table = frame("c double, a double, b double", 1, Seq(Row(1.0, 2.0, 3.0)))
      val gram = GridMatrix.fromRows(table, Seq("c", "a", "b").asJava).gram()
      val back = form(gram)
      assert(back.rowIds().asScala == Seq("c", "a", "b") && back.colIds() == back.rowIds())
      assert(local(back) == local(gram))
      assert(local(grid(Matrix(Seq(1, 0, 0))).multiply(back)) == Matrix(Seq(1, 2, 3)))
    }
  }

  test("column ids keep their types") {
    val samples = Seq[(String, Any, Any)](
      ("string", " 007", "NULL"),
      ("double", 9.5, 10.1),
      ("decimal(5,2)", new java.math.BigDecimal("9.50"), new java.math.BigDecimal("10.25")),
      ("date", Date.valueOf("1999-12-31"), Date.valueOf("2000-01-01")),
      ("timestamp", Timestamp.valueOf("2020-01-01 00:00:00.000001"), new Timestamp(2000000000000L))
    )
    for ((idType, low, high) <- samples; (_, form) <- wholeForms.take(2)) {
      val back = form(entries(idType, (low, low, 1), (low, high, 2)))
      assert(back.colIds().asScala == Seq(low, high))
      assert(local(back.multiply(entries(idType, (high, low, 5)))) == Matrix.column(10))
    }
  }

  test("W4: numbers in a CSV header go by value, or are refused if they could be counted") {
    val back = through("m.csv")(tens)
    assertRefused(back.multiply(unit).toLocal())("whole numbers", "withShape")
    assert(local(back.multiply(entries("int", (3, 0, 1)))) == Matrix.column(30))
    assert(local(back.multiply(grid(Matrix.column(1, 0, 0)))) == Matrix.column(10))
  }

  for (name <- Seq("m.npy", "m.mtx")) test(s"W4: $name cannot hold ids, so none meet it") {
    val back = through(name)(tens)
    assertRefused(back.multiply(unit).toLocal())("left behind", "withShape")
    assertRefused(through(name)(back).multiply(unit).toLocal())("left behind")
    val others = through(name)(entries("int", (4, 0, 1), (5, 0, 1), (6, 0, 1)))
    assertRefused(back.multiply(others).toLocal())("left behind")
    assert(local(back.multiply(through(name)(tens.transpose()))) == Matrix.column(1400))
    assert(local(back.multiply(ones(3, 1))) == Matrix.column(60))
    assert(local(back.withShape(1, 3).multiply(unit)) == Matrix.column(20))
  }

  test("a schema does not list very many ids, and a match that needs them is refused") {
    val cells = spark.range(70000).selectExpr("0L i", "id + 1 j", "1D x")
    val wide = GridMatrix.fromEntries(cells, "i", "j", "x")
    assertRefused(fromRows(wide.toRows()).multiply(unit).toLocal())("left behind")
    assert(through("m.parquet")(wide).colIds().get(0) == 1L)
  }

  test("a union of rows over different column ids is refused") {
    val other = entries("int", (1, 4, 1), (1, 5, 1), (1, 6, 1))
    assertRefused(fromRows(tens.toRows().union(other.toRows())).toLocal())("union", "entries")
  }

  test("a CSV file's index keeps its order, and meets positions only if it is ascending") {
    val file = Files.writeString(Environment.newFolder().resolve("a.csv"), ",a\n1,1\n2,2\n0,3\n")
    for (idBytes <- Seq(0, 1000000)) withSetting("test.driver-ids-bytes", idBytes) {
      val read = through("b.csv")(GridMatrix.read(spark, file.toString))
      assert(read.rowIds().asScala == Seq(1L, 2L, 0L) && local(read) == Matrix.column(1, 2, 3))
      val first = grid(Matrix(Seq(1, 0, 0)))
      assertRefused(first.multiply(read).toLocal())("by order or by value")
      assert(local(first.multiply(read.withShape(3, 1))) == Matrix.column(3))
    }
  }

  test("W19: excluded pairs must have the types of the ids") {
    val search = withIds("string", "1" -> Seq(1), "2" -> Seq(2)).searchSelf(Metric.DOT)
    val (texts, numbers) = (spark.sql("SELECT '1' q, '2' m"), spark.sql("SELECT '1' q, 2 m"))
    assert(search.excluding(texts, "q", "m").topK(1).count() == 1)
    assertRefused(search.excluding(texts, "q", "m").excluding(numbers, "q", "m").topK(1))(
      "match ids of type int",
      "string"
    )
  }

  // SQL

  private lazy val tables: Unit = {
    tens.toEntries().createTempView("tens")
    unit.toEntries().createTempView("unit")
    spark.sql("CREATE TEMP VIEW applied AS SELECT * FROM gemmgrid_apply(TABLE(tens))"): Unit
  }

  private def query(text: String) = {
    tables
    spark.sql(text).select("values").collect().map(_.getSeq[Double](0)).toSeq
  }

  private def timesUnit(table: String) =
    s"SELECT * FROM gemmgrid_multiply(TABLE($table), TABLE(unit))"

  test("W5: column ids pass through WITH, views, filters and renaming") {
    val call = "SELECT * FROM gemmgrid_apply(TABLE(tens))"
    val queries = Seq(
      timesUnit(call),
      s"WITH l AS ($call) ${timesUnit("l")}",
      timesUnit("applied"),
      timesUnit(s"$call WHERE id = 0"),
      timesUnit(s"SELECT * FROM gemmgrid_apply(TABLE(SELECT * FROM applied WHERE id < 5))"),
      timesUnit("SELECT a.id, b.values FROM applied a JOIN applied b ON a.id = b.id"),
      "SELECT * FROM gemmgrid_multiply(TABLE(SELECT values v FROM applied), 'v', TABLE(unit))"
    )
    for (text <- queries) assert(query(text) == Seq(Seq(10)), text)
    val ids = "SELECT * FROM gemmgrid_apply(TABLE(applied), map('output', 'column-ids'))"
    assert(spark.sql(ids).collect().map(_.getInt(1)).toSeq == Seq(1, 2, 3))
  }

  test("W5: a result that has left its query has lost its column ids, so none meet it") {
    tables
    spark.sql(
      "CACHE TABLE kept AS SELECT * FROM gemmgrid_apply(TABLE(tens), map('factor', 1, 'operation', 'scale'))"
    )
    assertRefused(query(timesUnit("kept")))("left behind", "entries")
    assertRefused(fromRows(spark.table("applied")).multiply(unit).toLocal())("left behind")
  }

  test("a union of calls over different column ids is refused") {
    val other = "gemmgrid_apply(TABLE(SELECT 1 row, int(id) + 4 col, 1D value FROM range(3)))"
    assertRefused(query(timesUnit(s"SELECT * FROM applied UNION ALL SELECT * FROM $other")))(
      "union"
    )
  }

  test("positions stay positions through a view, and shuffled rows do not meet in SQL") {
    spark.sql("""CREATE TEMP VIEW counted AS SELECT * FROM gemmgrid_apply(
      TABLE(SELECT array(1D) values FROM range(3)))""")
    val far = "SELECT 0 row, 7 col, 1D value"
    assertRefused(query(s"SELECT * FROM gemmgrid_multiply(TABLE($far), TABLE(counted))"))("range")
    samples.repartition(4).createTempView("mixed")
    assertRefused(query("""SELECT * FROM gemmgrid_multiply(TABLE(mixed), 'features',
      TABLE(mixed), array('label'), map('transpose.left', 'true'))"""))("order")
  }
}
