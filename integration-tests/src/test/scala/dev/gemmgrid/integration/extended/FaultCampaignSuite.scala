package dev.gemmgrid.integration.extended

import dev.gemmgrid.integration.{Deployment, DeviceSlabTests, SparkSuite}
import dev.gemmgrid.integration.faults._
import org.scalatest.exceptions.TestFailedException
import scala.collection.mutable
import scala.util.{Failure, Success}

/**
 * Random faults in random jobs: a few in CI, and any number from `bin/fault-campaign`. A job must
 * give the right rows, or the error of its fault and then the right rows when asked again.
 */
abstract class Campaign(
    device: String,
    deployment: Deployment,
    takes: Act => Boolean,
    faultsInCi: Int
) extends SparkSuite(device, deployment.withJarOnClassPath)
    with Sabotage {

  /** Says how it ended, if that is no failure. */
  protected def judge(trial: Trial): String

  private def variable(name: String, default: Int) =
    sys.env.get(s"GEMMGRID_CAMPAIGN_$name").fold(default)(_.toInt)

  private val (seed, first, faults) =
    (variable("SEED", 1), variable("FIRST", 1), variable("FAULTS", faultsInCi))
  private val mostRanks = Trial.Executors * (if (backend == "cpu") Trial.Cores else 1)
  private val trials = Trial.series(seed.toLong, mostRanks).zip(Iterator.from(1))
  private val verdicts = mutable.Buffer.empty[(String, String)]

  for ((trial, number) <- trials.drop(first - 1).take(faults) if takes(trial.fault.act))
    test(s"seed $seed, fault $number: $trial") {
      var verdict = "FAILED"
      // Two in three have their sources' slabs on the device, as a GPU would.
      val memory = if (number % 3 == 0) "none" else DeviceSlabTests.memoryOf(backend)
      try verdict = withSetting("test.device-memory", memory)(judge(trial))
      finally {
        verdicts += trial.fault.act.productPrefix -> verdict
        if (sys.env.contains("GEMMGRID_CAMPAIGN_FAULTS")) println(s"$number $verdict: $trial")
      }
    }

  override protected def afterAll(): Unit = {
    for ((act, all) <- verdicts.groupMap(_._1)(_._2).toSeq.sortBy(_._1)) {
      val counts = all.distinct.sorted.map(verdict => s"${all.count(_ == verdict)} $verdict")
      println(s"$act: ${counts.mkString(", ")}")
    }
    super.afterAll()
  }
}

/** The faults of a campaign that need dynamic allocation. The 27th of seed 1 is the first. */
class ElasticCampaignSuite
    extends Campaign(
      "cpu",
      Deployment.elastic(Trial.Executors),
      _ == Act.IdleOut,
      faultsInCi = 27
    ) {
  override protected def judge(trial: Trial): String = {
    val job = new Job(trial.workload, trial.settings: _*)
    val answer = withFault(trial.fault) {
      val first = job.answer()
      job.check(first)
      first
    }.result.get
    awaitNoExecutors()
    job.check(answer)
    job.run()
    "right"
  }
}

/** All the other faults. */
abstract class FixedClusterCampaign(device: String)
    extends Campaign(
      device,
      Deployment
        .cluster(Trial.Executors, Trial.Cores)
        .withDecommissioning
        .withOptions("test.share-gpu" -> (device == "cuda")),
      _ != Act.IdleOut,
      faultsInCi = 13
    ) {
  private val NoRerun = "was lost, and could not be computed again"

  override protected def judge(trial: Trial): String = {
    provideExecutors(Trial.Executors)
    val job = new Job(trial.workload, trial.settings: _*)
    def run() = withFault(trial.fault)(job.run())
    val outcome = trial.fault.act match {
      case Act.Kill | Act.Decommission => losingOne(trial.isReplaced)(run())
      case Act.Stall                   =>
        // A cold JVM could miss so short a deadline by itself.
        new Job(trial.workload, trial.settings: _*).run()
        withSetting("timeout", "5s")(run())
      case _ => run()
    }
    val words = errorOf(trial.fault)
    (outcome.result, words) match {
      case (Success(_), _) if trial.fault.act == Act.Decommission =>
        // The executor may have stayed to the job's end, and has only now taken its slabs away.
        job.run()
        "right"
      case (Success(_), _) if words.isEmpty || trial.fault.act == Act.Kill => "right"
      case (Failure(wrong: TestFailedException), _)                        => throw wrong
      case (Failure(unforeseen), None)                                     => throw unforeseen
      case _                                                               =>
        assertMentions(outcome.error, words.get)
        awaitIdleExecutors()
        job.run()
        "refused, then right"
    }
  }

  /** The words of the error that a fault must end in, or the loss of an executor may. */
  private def errorOf(fault: Fault): Option[String] = Some(fault.act).collect {
    case Act.ThrowAlways                   => s"${Fault.Message}: $fault"
    case Act.Stall                         => "No progress for 5 s"
    case Act.Cancel                        => "cancelled"
    case Act.Kill if fault.point == "read" => NoRerun
    // Whatever the point, the executor may leave while the result is being read.
    case Act.Decommission => NoRerun
  }
}

class FaultCampaignSuite extends FixedClusterCampaign("cpu")

/** Real NCCL ranks that share a GPU, with their slabs on it. */
class GpuFaultCampaignSuite extends FixedClusterCampaign("cuda")
