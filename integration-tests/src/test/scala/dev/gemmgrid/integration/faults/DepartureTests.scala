package dev.gemmgrid.integration.faults

import dev.gemmgrid.Metric
import dev.gemmgrid.integration._
import org.apache.spark.FetchFailed
import org.apache.spark.scheduler.{SparkListenerEvent, SparkListenerTaskEnd}
import scala.jdk.CollectionConverters._

/** Executors leave in good order: their shuffle blocks stay readable, but their slabs go. */
trait DepartureTests extends Sabotage {

  /** Makes executors leave, and gives their ids. */
  protected def depart(): Set[String]

  protected def eventsOf(work: => Any): Seq[SparkListenerEvent] =
    Events.during(context, () => work).asScala.toSeq

  /** The executors on which tasks looked for something in vain. */
  protected def missedBy(work: => Any): Set[String] = eventsOf(work)
    .collect { case end: SparkListenerTaskEnd => end.reason }
    .collect { case failure: FetchFailed if failure.bmAddress != null => failure.bmAddress }
    .map(_.executorId)
    .toSet

  /** One departure serves all tests. Each has matrices of its own, so each makes a first call. */
  protected def testFirstCalls(algorithm: String, ranks: Any): Unit = {
    val settings = Seq("algorithm" -> algorithm, "ranks" -> ranks)
    val product = Workload.product(31, 19, 17)
    val search = Workload.search(20, 45, 8, Metric.L2, 3)

    def askedAgain(workload: Workload): () => Any = {
      val job = new Job(workload, settings: _*)
      job.run()
      () => job.run()
    }

    def readLater(workload: Workload): () => Any = {
      val job = new Job(workload, settings: _*)
      val answer = job.answer()
      () => job.check(answer)
    }

    /** A new product of a matrix that is stored. */
    def multiplied(isPersisted: Boolean): () => Any = {
      val reference = Reference.signed(31, 19, 17)
      val left = if (isPersisted) shuffled(reference.left).persist() else shuffled(reference.left)
      def use() = withSettings(settings) {
        val result = left.multiply(shuffled(reference.right))
        reference.check(local(result))
        assert(result.report().algorithm() == algorithm && result.report().backend() == backend)
      }
      use()
      () => use()
    }

    val setUps = Seq[(String, () => () => Any)](
      "a source" -> (() => multiplied(isPersisted = false)),
      "a persisted source" -> (() => multiplied(isPersisted = true)),
      "a product" -> (() => askedAgain(product)),
      "a persisted product" -> (() => askedAgain(Workload.persisted(31, 19, 17))),
      "a search" -> (() => askedAgain(search)),
      "a PCA" -> (() => askedAgain(Workload.pca(50, 9, 2))),
      "the DataFrame of a product" -> (() => readLater(product)),
      "the DataFrame of a search" -> (() => readLater(search)),
      "the DataFrame of a covariance" -> (() => readLater(Workload.covariance(50, 9)))
    )
    lazy val (calls, departed) = (setUps.map(_._2()), depart())
    for (((name, _), number) <- setUps.zipWithIndex)
      test(s"$name survives, and no task looks for the executors that have left") {
        val call = calls(number)
        assert(missedBy(call()).intersect(departed).isEmpty)
      }
  }
}
