package dev.gemmgrid.integration

import dev.gemmgrid.GridMatrix
import java.util.concurrent.CountDownLatch
import org.apache.spark.scheduler.{SparkListener, SparkListenerBlockManagerRemoved}

/** Tests that take data away, and want the right product all the same. */
trait FaultTests extends SparkSuite {
  override protected def keepsAllInSlabs: Boolean = true

  private val reference = Reference.signed(31, 19, 17)

  protected def testLostOperandSlab(
      ranks: Int,
      algorithm: String,
      sharesGpu: Boolean = false
  ): Unit =
    test(s"$algorithm with ranks=$ranks: one finds a slab gone while the others wait for it") {
      val product = forcedProduct(ranks, algorithm).option("test.share-gpu", sharesGpu.toString)
      slabMadeBy(product.numRows()).lose(context)
      assertProduct(product, reference, ranks, algorithm)
    }

  protected def testLostResultSlab(ranks: Int, algorithm: String): Unit =
    test(s"$algorithm with ranks=$ranks: a slab of the result is gone") {
      val product = forcedProduct(ranks, algorithm)
      product.numRows()
      slabMadeBy(product.report()).lose(context)
      assertProduct(product, reference, ranks, algorithm)
    }

  protected def testReplacedExecutor(ranks: Int): Unit =
    test("an executor is killed after the product, and its worker starts another") {
      val product = forcedProduct(ranks, "summa")
      product.numRows()
      val slab = slabMadeBy(product.report())
      val rows = product.toRows()
      replaceExecutorOf(slab)
      val sorted = rows.collect().sortBy(_.getLong(0)).map(_.getSeq[Double](1).toArray)
      reference.check(new Matrix(sorted))
      assertProduct(product, reference, ranks, "summa")
    }

  protected def slabMadeBy(work: => Any): Slab = Slab.madeBy(context, () => work).iterator().next()

  private def forcedProduct(ranks: Int, algorithm: String): GridMatrix =
    force(productOf(reference), ranks, algorithm).option("block-size", 8)

  /** Kills the process, which is a child of this one, and waits for its worker to start another. */
  private def replaceExecutorOf(slab: Slab): Unit = {
    val removal = new CountDownLatch(1)
    val listener = new SparkListener {
      override def onBlockManagerRemoved(event: SparkListenerBlockManagerRemoved): Unit =
        removal.countDown()
    }
    context.addSparkListener(listener)
    val executor = ProcessHandle.current().descendants().filter(_.pid() == slab.pid()).findAny()
    assert(executor.orElseThrow().destroyForcibly())
    removal.await()
    context.removeSparkListener(listener)
    awaitExecutors()
  }
}
