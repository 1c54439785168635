package dev.gemmgrid.integration.faults

import dev.gemmgrid.ProductReport
import dev.gemmgrid.benchmark.Cuda
import dev.gemmgrid.integration._
import java.util.UUID
import org.scalatest.concurrent.Eventually._
import org.scalatest.time.{Millis, Minutes, Span}
import scala.concurrent.{blocking, ExecutionContext, Future}
import scala.util.Try

/** Runs workloads on a cluster, with faults. */
trait Sabotage extends SparkSuite {
  override protected def keepsAllInSlabs: Boolean = true

  private var bootstrapsForced = 0

  /** A workload under some settings, whose sources give their rows in another order each time. */
  protected final class Job(workload: Workload, settings: (String, Any)*) {
    private val question =
      workload.define(matrix => fromRows(Saboteur.watched(shuffledRows(matrix), "pack")))

    def answer(): Workload.Answer = withSettings(settings)(question())

    def check(answer: Workload.Answer): ProductReport = {
      workload.check(Saboteur.watched(answer.rows, "read"))
      assert(answer.report.backend() == backend)
      for (algorithm <- settings.toMap.get("algorithm"))
        assert(answer.report.algorithm() == algorithm)
      answer.report
    }

    def run(): ProductReport = check(answer())
  }

  /** What came of some work, and the point at which its fault struck. */
  protected case class Outcome[T](result: Try[T], point: String) {
    def error: String = result.fold(_.getMessage, _ => fail("The job did not fail"))
  }

  /** Runs work whose jobs meet a fault. A job that is to be cancelled first calls `meanwhile`. */
  protected def withFault[T](fault: Fault, meanwhile: () => Unit = () => ())(
      work: => T
  ): Outcome[T] = {
    val evidence = new Evidence
    val group = UUID.randomUUID().toString
    val properties = Saboteur.properties(fault, evidence) + ("spark.jobGroup.id" -> group)
    properties.foreach((context.setLocalProperty _).tupled)
    if (fault.act == Act.Cancel) Future(blocking {
      soon(assert(evidence.point.nonEmpty))
      try meanwhile()
      finally context.cancelJobGroup(group)
    })(ExecutionContext.global): Unit
    val result =
      try Try(if (fault.point == "bootstrap") withNewCommunicator(work) else work)
      finally properties.keys.foreach(context.setLocalProperty(_, null))
    def missing = fail(s"$fault never struck", result.failed.toOption.orNull)
    Outcome(result, evidence.point.getOrElse(missing))
  }

  /** A communicator is kept only for the same number of SMs. */
  private def withNewCommunicator[T](work: => T): T = {
    bootstrapsForced += 1
    withSetting("nccl.sms", 2 + bootstrapsForced % 30)(work)
  }

  protected def withSettings[T](settings: Seq[(String, Any)])(work: => T): T =
    settings.foldLeft(() => work) { case (inner, (key, value)) =>
      () => withSetting(key, value)(inner())
    }()

  protected def executorCount: Int = Scheduler.executorIds(context).size

  /** Starts executors until there are at least so many. */
  protected def provideExecutors(least: Int): Unit = {
    val count = executorCount.max(least)
    assert(context.requestTotalExecutors(count, 0, Map.empty))
    // The driver has a block manager too.
    soon(assert(executorCount == count && context.getExecutorMemoryStatus.size == count + 1))
  }

  /** Runs work that kills an executor, and waits until Spark knows. */
  protected def losingOne[T](isReplaced: Boolean)(work: => T): T = {
    val before = Scheduler.executorIds(context)
    if (!isReplaced) assert(context.requestTotalExecutors(before.size - 1, 0, Map.empty))
    val result = work
    soon(assert(!Scheduler.executorIds(context).containsAll(before)))
    result
  }

  /** Under dynamic allocation. */
  protected def awaitNoExecutors(): Unit = soon(assert(executorCount == 0))

  protected def awaitIdleExecutors(): Unit = soon(assert(Scheduler.isIdle(context)))

  /** Of the whole GPU, so no other suite may use it meanwhile. */
  protected def freeGpuBytes(): Long = if (backend == "cuda") Cuda.freeBytes() else 0

  protected def soon[T](attempt: => T): T =
    eventually(timeout(Span(1, Minutes)), interval(Span(20, Millis)))(attempt)
}
