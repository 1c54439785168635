package dev.gemmgrid.integration

import dev.gemmgrid.benchmark.Precision.Fp32
import org.scalatest.{Canceled, Failed, Outcome}

/**
 * Windows need ranks on one host. NCCL lets four of those share a GPU from 2.30, as an experiment.
 */
class GpuNcclWindowSuite private (log: NcclLog)
    extends SparkSuite(
      "cuda",
      Deployment
        .cluster(4)
        .withPlugin
        .withOptions(
          "test.share-gpu" -> true,
          "nccl.register-buffers" -> true,
          "nccl.sms" -> 4,
          "timeout" -> "15s"
        )
        .set(
          log.settings ++ Map(
            "spark.executorEnv.NCCL_HOSTID" -> "one-host",
            "spark.executorEnv.NCCL_MULTI_RANK_GPU_ENABLE" -> "1",
            // A multicast group takes each GPU only once.
            "spark.executorEnv.NCCL_NVLS_ENABLE" -> "0",
            "spark.stage.maxConsecutiveAttempts" -> "1"
          )
        )
    ) {
  def this() = this(new NcclLog)

  override protected def keepsAllInSlabs: Boolean = true

  override def withFixture(test: NoArgTest): Outcome = {
    def tooOld = Canceled("This NCCL refuses two ranks on one GPU of one host")
    if (log.isBefore(30)) tooOld
    else
      super.withFixture(test) match {
        case Failed(_) if log.isBefore(30) => tooOld
        case outcome                       => log.explain(outcome)
      }
  }

  private val reference = Reference.signed(67, 53, 43)

  /** Twice, so that the second job's windows take the place of the first's. */
  private def linesFrom(algorithm: String, pattern: String): Int = {
    val before = log.count(pattern)
    for (_ <- 1 to 2) {
      val product = shuffled(reference.left, Fp32).multiply(shuffled(reference.right, Fp32))
      assertForced(product, reference, 4, algorithm, Fp32)
    }
    log.count(pattern) - before
  }

  test("an all-gather runs on the copy engines") {
    assert(linesFrom("all-gather", NcclLog.OnCopyEngines) > 0)
  }

  // NCCL has its symmetric kernels only for some links, so they are counted but not required.
  for (algorithm <- Seq("reduce-scatter", "all-reduce", "summa"))
    test(s"$algorithm is right in windows") {
      val windows = log.count("Inserted window")
      info(s"${linesFrom(algorithm, NcclLog.InWindow)} collectives took NCCL's symmetric paths")
      if (algorithm != "summa") assert(log.count("Inserted window") > windows)
    }
}
