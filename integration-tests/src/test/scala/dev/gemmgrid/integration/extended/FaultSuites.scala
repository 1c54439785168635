package dev.gemmgrid.integration.extended

import dev.gemmgrid.Metric
import dev.gemmgrid.integration.{Deployment, SparkSuite}
import dev.gemmgrid.integration.faults._

/** Each kill costs a JVM, so the operations take turns. */
class LostExecutorSuite
    extends SparkSuite("cpu", Deployment.cluster(3))
    with LostExecutorTests
    with ResizeTests {
  private val product = Workload.product(31, 19, 17)
  private val search = Workload.search(20, 45, 8, Metric.L2, 3)
  private val covariance = Workload.covariance(50, 9)

  testResizes(3)
  testKillWithSpare(covariance, "pack")
  testKillWithSpare(search, "bootstrap")
  testKillWithSpare(product, "network")
  testKillWithSpare(product, "read")
  testPersistedMatrixSurvives(hasSpare = true)
  testKillWithoutSpare(product, "pack")
  testKillWithoutSpare(product, "bootstrap")
  testKillWithoutSpare(Workload.pca(50, 9, 2), "network")
  testKillOfReader(search)
  testPersistedMatrixSurvives(hasSpare = false)
  Seq(400, 4).foreach(testLongLoopSurvives)
}

/** The test for leaks is here too, to spare a cluster. */
class FailedRankSuite
    extends SparkSuite("cpu", Deployment.cluster(2))
    with LeakTests
    with FailedRankTests {
  private val product = Workload.product(31, 19, 17)

  testThrowOnce(product, "bootstrap")
  testThrowOnce(product, "network", skip = 1)
  testThrowOnce(Workload.covariance(50, 9), "math")
  testThrowAlways(product, "start")
  testThrowAlways(Workload.search(20, 45, 8, Metric.DOT, 3), "network")
  testStall(product, "network")
  testStall(Workload.covariance(50, 9), "start")
  testSlowRank()
  for (algorithm <- Seq("summa", "broadcast")) testCancellation(800, algorithm)
  testCancellationOfLongProgram()
  testStall(product, "math", Act.Freeze)
}
