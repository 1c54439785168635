package dev.gemmgrid.integration

import dev.gemmgrid.{GemmGridException, GridMatrix, ProductReport}
import dev.gemmgrid.benchmark.{Executors, Precision}
import org.apache.spark.SparkContext
import org.apache.spark.sql.{DataFrame, Row, SparkSession}
import org.apache.spark.sql.types.StructType
import org.scalactic.source.Position
import org.scalatest.BeforeAndAfterAll
import scala.util.Random

/** Tests that share one Spark application, which starts when the first of them needs it. */
abstract class SparkSuite(backend: String, deployment: Deployment)
    extends BackendSuite(backend)
    with BeforeAndAfterAll {
  private var session = Option.empty[SparkSession]

  /** Whether its small matrices stand for large ones, and so must not travel with their jobs. */
  protected def keepsAllInSlabs: Boolean = false

  protected def spark: SparkSession = session.getOrElse {
    val literals = Option.when(keepsAllInSlabs)("test.literal-bytes" -> 0)
    val settings =
      deployment.withOptions("backend" -> backend).withOptions(literals.toSeq: _*).settings
    session = Some(SparkSession.builder().config(settings).getOrCreate())
    if (deployment.executors > 0) awaitExecutors()
    spark
  }

  protected def context: SparkContext = spark.sparkContext

  protected def awaitExecutors(): Unit = Executors.await(context, deployment.executors)

  override protected def afterAll(): Unit = session.foreach(_.stop())

  /** Checks a product's entries, and that it ran as expected: by default, as its plan says. */
  protected def assertProduct(
      product: GridMatrix,
      reference: Reference,
      ranks: Int,
      algorithm: String = "auto",
      precision: Precision = Precision.Fp64
  ): ProductReport = {
    reference.check(local(product), precision)
    val report = product.report()
    if (algorithm == "auto") assertMentions(product.explainString(), report.algorithm())
    else assert(report.algorithm() == algorithm)
    assert(report.backend() == backend)
    assert(report.precision() == precision.name)
    assert(report.ranks() == ranks)
    report
  }

  /** Forces the algorithm and the ranks on a product, and checks it. */
  protected def assertForced(
      product: GridMatrix,
      reference: Reference,
      ranks: Int,
      algorithm: String,
      precision: Precision = Precision.Fp64
  ): ProductReport = withClue(s"$algorithm with ranks=$ranks:") {
    assertProduct(force(product, ranks, algorithm), reference, ranks, algorithm, precision)
  }

  protected def force(product: GridMatrix, ranks: Int, algorithm: String): GridMatrix =
    product.option("algorithm", algorithm).option("ranks", ranks.toLong)

  protected def assertRefused(work: => Any)(words: Any*): Unit =
    assertMentions(intercept[GemmGridException](work).getMessage, words: _*)

  protected def local(matrix: GridMatrix): Matrix = new Matrix(matrix.toLocal())

  protected def grid(matrix: Matrix): GridMatrix = GridMatrix.of(spark, matrix.rows)

  protected def frame(schema: String, partitions: Int, rows: Seq[Row]): DataFrame =
    frame(StructType.fromDDL(schema), partitions, rows)

  protected def frame(schema: StructType, partitions: Int, rows: Seq[Row]): DataFrame =
    spark.createDataFrame(context.parallelize(rows, partitions), schema)

  protected def fromRows(rows: DataFrame): GridMatrix = GridMatrix.fromRows(rows, "id", "values")

  /** Rows under ids of the given SQL type, in two partitions. */
  protected def withIds(idType: String, rows: (Any, Seq[Double])*): GridMatrix =
    fromRows(frame(s"id $idType, values array<double>", 2, rows.map(Row.fromTuple)))

  /** `(id, values)` with each row's position as its id, in no order. */
  protected def shuffledRows(matrix: Matrix, precision: Precision = Precision.Fp64): DataFrame = {
    val isSingle = precision == Precision.Fp32
    val rows = matrix.rows.toSeq.zipWithIndex.map { case (values, id) =>
      Row(id.toLong, if (isSingle) values.map(_.toFloat) else values)
    }
    val schema = s"id long, values array<${if (isSingle) "float" else "double"}>"
    frame(schema, 3, new Random(matrix.numRows).shuffle(rows))
  }

  protected def shuffled(matrix: Matrix, precision: Precision = Precision.Fp64): GridMatrix =
    fromRows(shuffledRows(matrix, precision))

  /** The reference's product, still to be computed, from rows in no order. */
  protected def productOf(reference: Reference): GridMatrix =
    shuffled(reference.left).multiply(shuffled(reference.right))

  protected def rowsById(matrix: GridMatrix): Map[Any, Seq[Double]] = {
    val rows = matrix.toRows().collect().map(row => row.get(0) -> row.getSeq[Double](1).toSeq)
    assert(rows.map(_._1).distinct.length == rows.length)
    rows.toMap
  }

  /** A test in which small matrices are stored as large ones are. */
  protected def testInSlabs(name: String)(body: => Any)(implicit position: Position): Unit =
    test(name)(withSetting("test.literal-bytes", 0)(body))

  protected def withSetting[T](key: String, value: Any)(work: => T): T = {
    val name = s"spark.gemmgrid.$key"
    val before = spark.conf.getOption(name)
    spark.conf.set(name, value.toString)
    try work
    finally before.fold(spark.conf.unset(name))(spark.conf.set(name, _))
  }
}
