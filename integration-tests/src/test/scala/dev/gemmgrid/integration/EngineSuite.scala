package dev.gemmgrid.integration

import dev.gemmgrid.{GridMatrix, ProductReport}
import dev.gemmgrid.benchmark.Precision
import scala.collection.mutable
import scala.jdk.CollectionConverters._

/** Tests of whole expressions, all on one number of ranks so that one communicator serves them. */
abstract class EngineSuite(backend: String, val ranks: Int, deployment: Deployment)
    extends SparkSuite(
      backend,
      deployment.withOptions("ranks" -> ranks, "test.share-gpu" -> (ranks > 1))
    ) {
  private val packed = mutable.Map.empty[(Int, Int, Int, Precision), Checked]

  protected def onGpu: Boolean = backend == "cuda"

  protected def isLocalMode: Boolean = deployment.executors == 0

  /** Rows in no order. */
  protected def checked(matrix: Matrix, as: Precision = Precision.Fp64): Checked =
    Checked(shuffled(matrix, as), Estimate.stored(matrix, as), onGpu)

  /** Rows in order. */
  protected def ordered(matrix: Matrix, as: Precision = Precision.Fp64): Checked = {
    val source =
      if (as == Precision.Fp32) GridMatrix.of(spark, matrix.rows.map(_.map(_.toFloat)))
      else grid(matrix)
    Checked(source, Estimate.stored(matrix, as), onGpu)
  }

  /** It is packed once for the suite, so no test may persist it. */
  protected def signed(rows: Int, cols: Int, seed: Int, as: Precision = Precision.Fp64): Checked =
    packed.getOrElseUpdate((rows, cols, seed, as), checked(Matrix.signed(rows, cols, seed), as))

  /** The algorithms in turn, for tests that need not cross everything. */
  protected def algorithmNumber(turn: Int): String = Algorithms.All(turn % Algorithms.All.size)

  /** Checks every cell, and where it was computed. */
  protected def assertRight(result: Checked, onRanks: Int = ranks): ProductReport = {
    result.wanted.check(local(result.matrix))
    val report = result.matrix.report()
    assert(report.backend() == backend)
    assert(report.ranks() == onRanks)
    report
  }

  protected def steps(report: ProductReport): Seq[String] = report.steps().asScala.toSeq

  protected def total[T: Numeric](report: ProductReport)(of: ProductReport.Rank => T): T =
    report.perRank().asScala.map(of).sum

  protected def uploaded(report: ProductReport): Long = total(report)(_.bytesUploaded())

  protected def flops(report: ProductReport): Double = total(report)(_.flops())

  protected def barrierStages(work: => Any): Int =
    Scheduler.barrierStagesStartedBy(context, () => work)
}
