package dev.gemmgrid.integration

import dev.gemmgrid.GridMatrix
import java.io.ByteArrayOutputStream
import java.util.concurrent.{Executors, Semaphore}
import java.util.concurrent.atomic.AtomicReference
import org.apache.spark.TaskContext
import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.functions.col
import org.apache.spark.util.LongAccumulator
import org.scalatest.concurrent.Eventually._
import org.scalatest.time.{Seconds, Span}
import scala.concurrent.{Await, ExecutionContext, Future}
import scala.concurrent.duration.Duration
import scala.jdk.CollectionConverters._

/** When work happens, how long data lives, and what a result is good for. */
class LifecycleSuite extends SparkSuite("cpu", Deployment.local(4)) {
  override protected def keepsAllInSlabs: Boolean = true

  private val reference = Reference.signed(13, 11, 7)

  private def summa(product: GridMatrix) = force(product, 2, "summa").option("block-size", 4)

  private def jobs(work: => Any) = Scheduler.jobsStartedBy(context, () => work)

  private def barrierStages(work: => Any) = Scheduler.barrierStagesStartedBy(context, () => work)

  private def slabsMadeBy(work: => Any) = Slab.madeBy(context, () => work).asScala.toSet

  private def assertFreed(slabs: Set[Slab]) =
    eventually(timeout(Span(30, Seconds)))(assert(!Slab.all(context).asScala.exists(slabs)))

  private def collected(rows: DataFrame) =
    new Matrix(rows.orderBy("id").collect().map(_.getSeq[Double](1).toArray))

  test("building an expression starts no job") {
    val rows = shuffledRows(reference.left).repartition(2)
    val entries = frame("r int, c int, v double", 1, Nil)
    val file = reference.left.writeCsv(Environment.newFolder().resolve("a.csv")).toString
    val started = jobs {
      Seq(
        fromRows(rows),
        GridMatrix.fromEntries(entries, "r", "c", "v"),
        GridMatrix.random(spark, 11, 11, 1),
        GridMatrix.read(spark, file),
        grid(reference.left)
      ).reduce((left, right) => summa(left.withShape(13, 11).transpose().multiply(right)))
    }
    assert(started == 0)
  }

  test("shapes and explain never multiply, even within a chain") {
    val inner = summa(productOf(reference))
    val chain = summa(inner.multiply(inner.transpose()))
    val stages = barrierStages {
      assert((chain.numRows(), chain.numCols()) == ((13, 13)))
      assert(chain.rowIds().size == 13 && chain.colIds().size == 13)
      assertMentions(chain.explainString(), "summa")
    }
    assert(stages == 0)
    assert(barrierStages(chain.toLocal()) == 1)
  }

  test("a source is read once, whatever is asked of it") {
    val reads = context.longAccumulator
    val x = fromRows(LifecycleSuite.counted(shuffledRows(reference.left), reads))
    x.numRows()
    x.transpose().multiply(x).explainString()
    summa(x.transpose().multiply(x)).toLocal()
    x.multiply(x.transpose()).toRows().count()
    assert(reads.sum == 13)
  }

  test("output methods compute before they return, and later actions reuse the result") {
    val product = summa(productOf(reference))
    assert(barrierStages(product.toRows()) == 1)
    val again = barrierStages {
      product.toRows().count()
      product.toEntries().count()
      assertProduct(product, reference, 2, "summa")
    }
    assert(again == 0)
    assertRefused(withIds("long", 0L -> null).toRows())("null")
  }

  test("closing every matrix frees every slab") {
    val (left, right) = (shuffled(reference.left), shuffled(reference.right))
    val product = withSetting("algorithm", "summa")(left.multiply(right))
    val slabs = slabsMadeBy(product.toLocal())
    Seq(left, right, product, product).foreach(_.close())
    assertFreed(slabs)
    assertRefused(product.toLocal())("closed")
  }

  test("closing a result frees it and leaves its operands") {
    val (left, right) = (shuffled(reference.left), shuffled(reference.right))
    val product = left.multiply(right)
    val operands = slabsMadeBy(product.numRows())
    val result = slabsMadeBy(product.report())
    product.close()
    assertFreed(result)
    assert(operands.subsetOf(Slab.all(context).asScala))
    assertProduct(left.multiply(right), reference, 1)
  }

  test("a result outlives its operands, and a DataFrame its matrix") {
    val (left, right) = (shuffled(reference.left), shuffled(reference.right))
    val product = left.multiply(right)
    product.numRows()
    Seq(left, right).foreach(_.close())
    assertProduct(product, reference, 1)
    val rows = product.toRows()
    product.close()
    reference.check(collected(rows))
  }

  test("a matrix that nobody closes is freed by the garbage collector") {
    val held = new AtomicReference(productOf(reference))
    val slabs = slabsMadeBy(held.get.toRows().count())
    held.set(null) // Only now, or a collection could come before the slabs are listed.
    eventually(timeout(Span(30, Seconds))) {
      System.gc()
      assert(!Slab.all(context).asScala.exists(slabs))
    }
  }

  test("Spark's cleaner does not collide with the closing of a matrix") {
    def packAndClose(): Set[Slab] = {
      val x = GridMatrix.random(spark, 6000, 4, 1)
      try slabsMadeBy(withSetting("test.slab-bytes", 32)(x.numRows()))
      finally x.close()
    }
    val log = DriverLog.linesDuring {
      for (_ <- 1 to 3) {
        val slabs = packAndClose()
        System.gc()
        assertFreed(slabs)
      }
    }
    assert(log.filter(_.matches("Error (in removing|cleaning) broadcast.*")).isEmpty)
  }

  test("a task that runs to its end after its job has failed leaves no slab") {
    val schema = shuffledRows(reference.left).schema
    val rows = context.parallelize(Seq(0, 1), 2).mapPartitions(LifecycleSuite.failOrStraggle)
    val x = fromRows(spark.createDataFrame(rows, schema))
    val before = Slab.all(context)
    assertMentions(intercept[Exception](x.numRows()).getMessage, "The source has failed")
    // Listing the slabs takes every core, and so waits for that task.
    eventually(timeout(Span(30, Seconds)))(assert(before.containsAll(Slab.all(context))))
  }

  test("products of products") {
    val first = summa(productOf(reference))
    val second = force(productOf(Reference.signed(7, 5, 3)), 2, "reduce-scatter")
    val ofBoth = summa(first.multiply(second))
    ofBoth.report()
    assertProduct(ofBoth, new Reference(local(first), local(second)), 2, "summa")
    val ofItself = new Reference(local(first), local(first).transpose)
    Algorithms.All.foreach(assertForced(first.multiply(first.transpose()), ofItself, 2, _))
  }

  test("a result is an ordinary DataFrame") {
    val rows = summa(productOf(reference)).toRows()
    assert(rows.columns.toSeq == Seq("id", "values"))
    assert(rows.first().getSeq[Double](1).size == 7)
    val shown = new ByteArrayOutputStream
    Console.withOut(shown)(rows.show(3))
    assertMentions(shown.toString, "values", "only showing top 3 rows")
    assert(rows.union(rows).count() == 26)
    assert(
      rows
        .join(rows.withColumnRenamed("values", "other"), "id")
        .where("values = other")
        .count() == 13
    )
    assert(rows.join(spark.range(5), "id").count() == 5)
    reference.check(collected(rows.coalesce(1).cache()))
    val wanted = new Reference(collected(rows).transpose, collected(rows))
    assertForced(
      fromRows(rows).transpose().multiply(fromRows(rows.where(col("id") >= 0))),
      wanted,
      2,
      "summa"
    )
  }

  test("entries leave out zeros, and a corner leaves out the rest") {
    val product =
      grid(Matrix(Seq(1, 0), Seq(0, 2))).multiply(grid(Matrix(Seq(3, 0, 4), Seq(0, 5, 0))))
    assert(product.toEntries().columns.toSeq == Seq("row", "col", "value"))
    assert(
      product.toEntries().collect().toSet == Set(
        Row(0L, 0L, 3.0),
        Row(0L, 2L, 4.0),
        Row(1L, 1L, 10.0)
      )
    )
    assert(new Matrix(product.toLocal(1, 2)) == Matrix(Seq(3, 0)))
    assert(new Matrix(product.toLocal(9, 9)) == local(product))
  }

  test("several driver threads multiply at once, and share an operand") {
    val pool = Executors.newCachedThreadPool()
    implicit val threads: ExecutionContext = ExecutionContext.fromExecutor(pool)
    val shared = shuffled(reference.left)
    val products = Future.traverse(Algorithms.All.zipWithIndex) { case (algorithm, seed) =>
      val own = new Reference(reference.left, Matrix.signed(11, 5, seed))
      Future(assertForced(shared.multiply(shuffled(own.right)), own, 2, algorithm))
    }
    try Await.result(products, Duration.Inf)
    finally pool.shutdown()
  }
}

object LifecycleSuite {
  private val stragglers = new Semaphore(0)

  /** The second partition's only row comes once the driver has cleaned up after the first. */
  private def failOrStraggle(numbers: Iterator[Int]): Iterator[Row] = {
    if (numbers.next() == 0) {
      stragglers.acquire()
      sys.error("The source has failed")
    }
    stragglers.release()
    while (!TaskContext.get().isInterrupted()) Thread.sleep(5)
    Thread.sleep(500)
    Iterator(Row(1L, Seq(1.0, 2.0)))
  }

  private def counted(rows: DataFrame, reads: LongAccumulator): DataFrame =
    rows.sparkSession.createDataFrame(rows.rdd.map { row => reads.add(1); row }, rows.schema)
}
