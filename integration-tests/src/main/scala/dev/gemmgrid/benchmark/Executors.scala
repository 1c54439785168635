package dev.gemmgrid.benchmark

import org.apache.spark.SparkContext
import scala.concurrent.duration._

object Executors {

  /** Waits until a cluster has `count` executors that are ready for tasks. */
  def await(context: SparkContext, count: Int): Unit = {
    val deadline = 2.minutes.fromNow
    // The driver has a block manager too.
    while (context.getExecutorMemoryStatus.size != count + 1) {
      if (deadline.isOverdue()) sys.error(s"The cluster did not reach $count executors")
      Thread.sleep(50)
    }
  }
}
