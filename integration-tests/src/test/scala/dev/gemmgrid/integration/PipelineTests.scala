package dev.gemmgrid.integration

import dev.gemmgrid.integration.Samples.assertClose
import dev.gemmgrid.ml.{PcaEstimator, PcaModel, Projection}
import java.nio.file.Files
import java.util.concurrent.atomic.AtomicReference
import org.apache.commons.io.FileUtils
import org.apache.spark.ml.{Pipeline, PipelineModel}
import org.apache.spark.ml.linalg.{Matrices, Vector, Vectors}
import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.functions.{array, col, rand}
import org.scalatest.concurrent.Eventually.{eventually, timeout}
import org.scalatest.time.SpanSugar._
import scala.jdk.CollectionConverters._
import scala.util.Random

/** The stages for Spark ML. */
trait PipelineTests extends DeviceTests {
  private val fixture =
    Environment.repository.resolve("integration-tests/src/test/resources/stages-v1")

  private def table = frame(
    "name string, features array<float>",
    4,
    Seq(Row("c", Seq(13f, 16f)), Row("a", Seq(7f, 24f)), Row("b", Seq(10f, 20f)))
  )

  private def projection =
    new Projection(Matrices.dense(1, 2, Array(0.2, -0.4)), Vectors.dense(0.5, 0))
      .setActivation("gelu")
      .setInputCol("score")
      .setOutputCol("out")

  private def pipeline =
    new Pipeline().setStages(Array(new PcaEstimator().setK(1).setOutputCol("score"), projection))

  /** The table's scores are -5, 5 and 0. */
  private def expected = Matrix(Seq(-0.5, 2), Seq(1.5, -2), Seq(0.5, 0)).map { x =>
    x / 2 * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x * x * x)))
  }

  private def vectors(rows: DataFrame) =
    new Matrix(rows.select("out").collect().map(_.getAs[Vector](0).toArray))

  testOnDevices("a pipeline keeps every column and the order, also when it is saved and loaded") {
    val (unfitted, fitted) =
      (Environment.newFolder().resolve("a"), Environment.newFolder().resolve("b"))
    pipeline.write.session(spark).save(unfitted.toString)
    Pipeline.load(unfitted.toString).fit(table).save(fitted.toString)
    val model = PipelineModel.load(fitted.toString)
    val result = model.transform(table)
    assert(result.schema == model.transformSchema(table.schema))
    assert(result.drop("score", "out").collect().toSeq == table.collect().toSeq)
    assertClose(vectors(result), expected)
  }

  /**
   * Streams some rows through a query, a file at a time, and checks that `multiplied` rows ran on
   * this device. Also returns the bytes of weights that were uploaded.
   */
  private def streamed(rows: DataFrame, multiplied: Int)(query: DataFrame => DataFrame) = {
    val folder = Environment.newFolder().resolve("rows").toString
    rows.write.parquet(folder)
    val stream =
      spark.readStream.schema(rows.schema).option("maxFilesPerTrigger", 1).parquet(folder)
    val totals = stagesOf {
      val running = query(stream).writeStream.format("memory").queryName("streamed").start()
      try running.processAllAvailable()
      finally running.stop()
    }.flatMap(_.accumulables.values)
      .groupMapReduce(counter => (counter.name.getOrElse(""), counter.id))(_.value.get)((_, v) => v)
    def total(name: String) = totals.collect { case ((`name`, _), sum: Long) => sum }.sum
    for (device <- Seq("cpu", "cuda"))
      assert(total(s"gemmgrid rows on $device") == (if (device == backend) multiplied else 0))
    (spark.table("streamed"), total("gemmgrid bytes of weights uploaded"))
  }

  testOnDevices("a streaming DataFrame gives what a batch gives") {
    val model = pipeline.fit(table)
    val (result, _) = streamed(table.coalesce(1), multiplied = 2 * 3)(model.transform)
    assert(result.drop("score", "out").collect().toSeq == table.collect().toSeq)
    assertClose(vectors(result), expected)
  }

  test("a stream of many batches keeps its rows and its watermark, and uploads weights once") {
    val count = 10000
    val rows = spark
      .range(0, count.toLong, 1, 2)
      .selectExpr("id", "timestamp_seconds(1000 + id) time", "array(id, 1, -2) features")
    val stage = new Projection(Matrices.dense(3, 2, Array(1, 3, 0, -1, 0, 2))).setOutputCol("out")
    val (result, uploaded) = streamed(rows, count) { stream =>
      val marked = stream.withWatermark("time", "1 second")
      stage.transform(marked).dropDuplicatesWithinWatermark("id")
    }
    val wanted = Array.tabulate(count)(id => Array(id + 3.0, -id - 4.0))
    assert(vectors(result.sort("id")) == new Matrix(wanted))
    // Two files of two batches each, which at most two executors share.
    val bytes = 3 * 2 * 8
    assert(uploaded == bytes || (uploaded == 2 * bytes && !context.isLocal))
  }

  private def weighted = {
    val random = new Random(1)
    val rows = Seq.fill(21)(Row(Seq.fill(16)(random.nextGaussian() + 9)))
    val table = frame("features array<double>", 1, rows)
    (table, new PcaEstimator().setK(3).setOutputCol("out").fit(table))
  }

  test("a stream takes the session's precision, and rounds as a batch does") {
    val (table, model) = weighted
    val exact = vectors(model.transform(table)).rows.flatten
    def distance(some: Array[Double], others: Array[Double]) =
      some.zip(others).map { case (one, other) => math.abs(one - other) }.max
    for (precision <- Seq("bf16", "int8")) withSetting("precision", precision) {
      val batch = vectors(model.transform(table)).rows.flatten
      val stream = vectors(streamed(table, multiplied = 21)(model.transform)._1).rows.flatten
      assert(distance(stream, batch) < distance(stream, exact) / 100, precision)
    }
  }

  test("a stream runs in its tasks, however the session spreads a job") {
    val (table, model) = weighted
    val (result, _) = withSetting("grid", "2x2")(streamed(table, multiplied = 21)(model.transform))
    assertClose(vectors(result), vectors(model.transform(table)))
  }

  test("a stream's weights leave the devices once nothing refers to its query") {
    def copies = Slab.deviceCopies(context).asScala.toSet
    val (table, model) = weighted
    val before = copies
    val running = new AtomicReference(Option.empty[DataFrame])
    streamed(table, multiplied = 21) { stream =>
      running.set(Some(model.transform(stream)))
      running.get.get
    }
    val during = copies -- before
    assert(during.size == 2)
    running.set(None)
    eventually(timeout(1.minute)) {
      System.gc()
      assert(copies.intersect(during).isEmpty)
    }
  }

  testOnDevices("each row meets its own result, whatever the query, and no rows give none") {
    val rows = spark.range(100).repartition(3).select(array(rand() - 0.5).as("features"))
    val stage =
      new Projection(Matrices.dense(1, 1, Array(2))).setActivation("relu").setOutputCol("out")
    val result = stage.transform(rows)
    val inputs = result.select(col("features")(0)).collect().map(_.getDouble(0))
    assert(inputs.length == 100)
    assert(vectors(result) == new Matrix(inputs.map(x => Array(math.max(0, 2 * x)))))
    assert(stage.transform(rows.limit(0)).isEmpty)
    assert(stage.transform(frame("features array<double>", 2, Nil)).isEmpty)
  }

  testOnDevices("stages in format 1 load, and a newer format is refused") {
    val model = PcaModel.load(fixture.resolve("pca-model").toString)
    val stage = Projection.load(fixture.resolve("projection").toString)
    assertClose(vectors(stage.transform(model.transform(table))), expected)
    val newer = Environment.newFolder()
    FileUtils.copyDirectory(fixture.resolve("projection").toFile, newer.toFile)
    val metadata = newer.resolve("metadata/part-00000")
    Files.writeString(metadata, Files.readString(metadata).replace("Format\":1", "Format\":2"))
    assertRefused(Projection.load(newer.toString))("format 2", "newer release")
    assertRefused(PcaModel.load(newer.toString))("Projection", "PcaModel")
  }

  test("wrong columns and sizes are refused") {
    assertRefused(projection.transform(table))("score", "name, features")
    assertRefused(projection.setInputCol("name").transform(table))("name", "string")
    assertRefused(projection.setInputCol("features").transform(table))(1, 2)
    assertRefused(new Projection(Matrices.eye(2), Vectors.dense(1)))("bias", 1, 2)
    assertRefused(projection.setActivation("tanh"))("tanh", "relu")
    assertRefused(new PcaEstimator().fit(table))("setK")
  }
}
