package dev.gemmgrid.integration.faults

import dev.gemmgrid.integration._
import org.scalatest.time.{Minutes, Span}

/** Many products in one session. */
trait LeakTests extends Sabotage {
  private val reference = Reference.signed(13, 11, 7)
  private lazy val (left, right) = (shuffled(reference.left), shuffled(reference.right))

  /** On the CPU, a cluster shares two cores with the rest of CI. */
  private val products = if (backend == "cuda") 1000 else 400

  /** Each limit is far below one thread, file or block a product, and above what pools vary by. */
  test(s"$products products leave memory, threads and file descriptors flat") {
    (0 until 50).foreach(multiply)
    val slabs = Slab.all(context)
    val (before, gpuBefore) = (holdings(), freeGpuBytes())
    (50 until products).foreach(multiply)
    // Closing frees the slabs, with no help from the garbage collector.
    soon(assert(slabs.containsAll(Slab.all(context)) && Slab.deviceCopies(context).isEmpty))
    // Spark's cleaner may be far behind, but no wait would end a leak.
    val after = soon {
      val now = holdings()
      for ((jvm, was) <- before; is = now(jvm)) withClue(s"$jvm, from $was to $is:") {
        assert(is.threads <= was.threads + 30 && is.files <= was.files + 15)
        assert(is.blocks <= was.blocks + 15 && is.blockBytes <= was.blockBytes + (1 << 20))
        assert(is.pinnedBytes <= was.pinnedBytes)
      }
      now
    }
    for (jvm <- before.keys) info(s"$jvm: from ${before(jvm)} to ${after(jvm)}")
    info(s"Free GPU memory: from $gpuBefore to ${freeGpuBytes()}")
    assert(freeGpuBytes() >= gpuBefore - (8 << 20))
    if (backend == "cuda")
      assume(before.values.exists(_.pinnedBytes >= (16 << 20)), "Pinned memory does not show here")
  }

  override def timeLimit: Span = Span(20, Minutes)

  /** One in five takes every core and is read, every other of those in a barrier stage. */
  private def multiply(number: Int): Unit = {
    val own = Option.when(number % 25 == 0)(shuffled(reference.left).persist())
    val product = own.getOrElse(left).multiply(right)
    val algorithm =
      if (number % 10 == 0) Algorithms.InBarrierStage(number / 10 % 4) else "broadcast"
    val chosen = product.option("algorithm", algorithm)
    val isRead = number % 5 == 0
    val ranks = if (isRead) context.defaultParallelism else 1
    val forced = chosen.option("ranks", ranks.toLong)
    if (isRead) assertProduct(forced, reference, ranks, algorithm)
    else assert(forced.report().backend() == backend)
    (own.toSeq ++ Seq(product, chosen, forced)).foreach(_.close())
  }

  /** Once Spark's cleaner has removed the code of finished tasks, which waits for a collection. */
  private def holdings(): Map[String, Holdings] = {
    var blocks = -1
    soon {
      val earlier = blocks
      System.gc()
      Thread.sleep(1000)
      blocks = Holdings.here().blocks
      assert(blocks == earlier)
    }
    Holdings.ofExecutors(context) + ("driver" -> Holdings.here())
  }
}
