package dev.gemmgrid.integration.faults

import dev.gemmgrid.Metric
import dev.gemmgrid.integration.{Algorithms, Deployment, NcclLog, SparkSuite}

/** Real NCCL ranks that share a GPU. The executors that will be killed all start at once. */
class GpuLostExecutorSuite extends SparkSuite("cuda", GpuFaults.cluster(9)) with LostExecutorTests {
  private val product = Workload.product(61, 47, 53)

  for (point <- Seq("pack", "bootstrap", "network", "read")) testKillWithSpare(product, point)
  testKillWithoutSpare(Workload.search(40, 90, 8, Metric.COSINE, 3), "network")
  testPersistedMatrixSurvives(hasSpare = false)
  testKillOfReader(product)
}

class GpuFailedRankSuite
    extends SparkSuite("cuda", GpuFaults.cluster(3, cores = 2))
    with FailedRankTests
    with LostExecutorTests {
  private val product = Workload.product(61, 47, 53)

  testThrowOnce(product, "bootstrap")
  testThrowOnce(product, "network", skip = 1)
  testThrowAlways(product, "network")
  testStall(product, "network")
  for (algorithm <- Seq("summa", "broadcast")) testCancellation(8192, algorithm)
  // Here Spark still has slots for the lost rank, though no GPU.
  testKillWithoutSpare(product, "network")
}

/** With an NCCL before 2.29, a rank that returns must cost a bootstrap. */
class GpuNcclResizeSuite private (log: NcclLog)
    extends SparkSuite(
      "cuda",
      GpuFaults.cluster(4).withOptions("timeout" -> "30s").set(log.settings)
    )
    with ResizeTests {
  def this() = this(new NcclLog)

  override def withFixture(test: NoArgTest): org.scalatest.Outcome =
    log.explain(super.withFixture(test))

  override protected def canGrow: Boolean = !log.isBefore(29)

  override protected def calling[T](call: String, ranks: Int)(work: => T): T = {
    assume(!log.isBefore(27), "This NCCL cannot shrink")
    def completed = log.count(s"$call comm .*Init COMPLETE")
    val before = completed
    val result = work
    assert(completed - before == ranks, s"ranks completed $call")
    info(s"$ranks ranks completed $call")
    result
  }

  testResizes(4)

  test("ranks on several hosts register their buffers without windows") {
    val ranks = executorCount
    val before = bootstrapsAfter(ranks, "all-reduce")
    assume(!log.isBefore(28), "This NCCL has no copy-engine policy")
    for (algorithm <- Algorithms.InBarrierStage) withClue(algorithm) {
      assert(
        withSetting("nccl.register-buffers", true)(bootstrapsAfter(ranks, algorithm)) == before
      )
    }
    assert(log.count("CTA policy flags set to 2") >= ranks)
    assert(log.count(NcclLog.InWindow) == 0)
  }
}

/** One rank: NCCL ranks that share a GPU take turns on it, which is too slow for so many jobs. */
class GpuLeakSuite extends SparkSuite("cuda", Deployment.local(1).withPlugin) with LeakTests

private object GpuFaults {
  def cluster(executors: Int, cores: Int = 1): Deployment =
    Deployment.cluster(executors, cores).withPlugin.withOptions("test.share-gpu" -> true)
}
