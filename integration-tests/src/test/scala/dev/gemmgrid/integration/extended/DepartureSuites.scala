package dev.gemmgrid.integration.extended

import dev.gemmgrid.GridMatrix
import dev.gemmgrid.integration._
import dev.gemmgrid.integration.faults._
import java.io.File
import java.util.concurrent.CountDownLatch
import java.util.concurrent.atomic.AtomicInteger
import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.scheduler._
import org.apache.spark.sql.Row
import org.apache.spark.sql.types.StructType
import org.apache.spark.storage.ShuffleDataBlockId
import scala.jdk.CollectionConverters._

/** One of two executors is decommissioned, and its worker starts another. */
class DecommissionSuite
    extends SparkSuite(
      "cpu",
      Deployment.cluster(2).withDecommissioning.set(Map("spark.locality.wait" -> "200ms"))
    )
    with DepartureTests {
  testFirstCalls("all-gather", ranks = 2)

  test("a source survives though the driver's listeners have not yet heard of the loss") {
    val matrix = Matrix.signed(12, 5, 1)
    val source = grid(matrix)
    val holder = Slab.madeBy(context, () => source.toLocal()).iterator().next().pid
    val mayGoOn = new CountDownLatch(1)
    // It holds up the queue that all of an application's own listeners share.
    val laggard = new SparkListener {
      override def onBlockUpdated(event: SparkListenerBlockUpdated): Unit = mayGoOn.await()
    }
    val missed = missedBy {
      context.addSparkListener(laggard)
      try {
        decommission(holder)
        assert(local(source) == matrix)
      } finally mayGoOn.countDown()
    }
    assert(missed.nonEmpty)
  }

  override protected def depart(): Set[String] = {
    val (id, holdings) = Holdings.ofExecutors(context).head
    val blocks = eventsOf(decommission(holdings.pid)).collect {
      case update: SparkListenerBlockUpdated => update.blockUpdatedInfo.blockId
    }
    assert(blocks.exists(_.isInstanceOf[ShuffleDataBlockId]), "No shuffle block was migrated")
    provideExecutors(2)
    Set(id)
  }

  private def decommission(pid: Long): Unit =
    losingOne(isReplaced = true)(Saboteur.signal("PWR", pid))
}

/** Dynamic allocation with an external shuffle service. */
class IdleOutSuite
    extends SparkSuite("cpu", Deployment.elastic(IdleOutSuite.Workers))
    with DepartureTests {
  import IdleOutSuite._

  private val reference = Reference.signed(Workers, 4, 3)
  private lazy val spread = oneRowAnExecutor(reference.left)

  test("executors stay while a job needs their slabs, though they have no task") {
    val activeAtEnd = new AtomicInteger
    val counter = new SparkListener {
      override def onJobEnd(event: SparkListenerJobEnd): Unit =
        activeAtEnd.set(ActiveExecutors.of(context).size)
    }
    context.addSparkListener(counter)
    eventsOf(assert(spread.numRows() == Workers))
    context.removeSparkListener(counter)
    assert(activeAtEnd.get == Workers)
  }

  test("a source survives more executors than a stage has attempts") {
    spread.numRows()
    awaitNoExecutors()
    val product = spread.multiply(grid(reference.right)).option("ranks", 1)
    assertProduct(product, reference, 1, "broadcast")
  }

  testFirstCalls("broadcast", ranks = "auto")

  override protected def depart(): Set[String] = {
    val ids = Scheduler.executorIds(context).asScala.toSet
    eventsOf(awaitNoExecutors())
    ids
  }

  private def oneRowAnExecutor(matrix: Matrix): GridMatrix = {
    val rows = matrix.rows.toSeq.zipWithIndex.map { case (values, id) => Row(id.toLong, values) }
    val gathered = gathering(context.parallelize(rows, Workers), Environment.newFolder().toFile)
    fromRows(spark.createDataFrame(gathered, StructType.fromDDL("id long, values array<double>")))
  }
}

object IdleOutSuite {
  private val Workers = 5

  private def gathering(rows: RDD[Row], folder: File) = rows.map { row => gather(folder); row }

  /** The first time, tasks wait until each worker runs one, and the first then lags behind. */
  private def gather(folder: File): Unit = if (folder.list().length < Workers) {
    new File(folder, SparkEnv.get.executorId).createNewFile()
    while (folder.list().length < Workers) Thread.sleep(50)
    if (TaskContext.getPartitionId() == 0) Thread.sleep(2 * Deployment.IdleTimeout.toMillis)
  }
}
