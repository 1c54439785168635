package dev.gemmgrid.integration

import dev.gemmgrid.Metric
import org.apache.spark.sql.{DataFrame, Row}

/** That each table function runs on the suite's device, and is right there. */
trait SqlTests { this: SparkSuite =>
  private val sample = Reference.signed(300, 70, 130)

  private lazy val tables: Unit = {
    shuffledRows(sample.left).createTempView("lefts")
    shuffledRows(sample.right).createTempView("rights")
    shuffledRows(sample.right.transpose).createTempView("candidates")
  }

  protected def cells(rows: DataFrame): Matrix =
    new Matrix(rows.collect().sortBy(_.getLong(0)).map(_.getSeq[Double](1).toArray))

  /** The result of a call on one rank, once its report has named the device. */
  private def onDevice(function: String, options: String): DataFrame = {
    def call(more: String) = spark.sql(
      s"SELECT * FROM $function, map('algorithm', 'broadcast', 'ranks', '1', $options$more))"
    )
    tables
    val report = call(", 'output', 'report'").select("algorithm", "backend", "ranks")
    assert(report.first() == Row("broadcast", backend, 1))
    call("")
  }

  test("gemmgrid_multiply on the device") {
    val function = "gemmgrid_multiply(TABLE(lefts), TABLE(candidates)"
    sample.check(cells(onDevice(function, "'transpose.right', 'true'")))
  }

  test("gemmgrid_gram on the device") {
    val gram = onDevice("gemmgrid_gram(TABLE(rights)", "'statistic', 'gram'")
    new Reference(sample.right.transpose, sample.right).check(cells(gram))
  }

  test("gemmgrid_apply on the device") {
    tables
    val larger = "gemmgrid_apply(0, TABLE(lefts), map('operation', 'maximum'))"
    val peaks = s"SELECT * FROM gemmgrid_apply(TABLE(SELECT * FROM $larger), " +
      "map('operation', 'max', 'direction', 'each-row'"
    assert(spark.sql(s"$peaks, 'output', 'report'))").select("backend").first() == Row(backend))
    val found = cells(spark.sql(s"$peaks))")).rows.map(_.toSeq).toSeq
    assert(found == sample.left.rows.map(row => Seq(row.max.max(0))).toSeq)
  }

  test("gemmgrid_search on the device") {
    val found = onDevice("gemmgrid_search(TABLE(lefts), TABLE(candidates)", "'k', '5'")
    BruteForce(sample.left, sample.right.transpose, Metric.COSINE).check(Hit.ranked(found), 5)
  }
}

object SqlTests {
  def deployment: Deployment = Deployment
    .local(4)
    .set(
      Map(
        "spark.sql.extensions" -> "dev.gemmgrid.sql.GemmGridExtensions",
        "spark.sql.warehouse.dir" -> Environment.newFolder().toString
      )
    )
}

class GpuSqlSuite extends SparkSuite("cuda", SqlTests.deployment) with SqlTests
