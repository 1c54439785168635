package dev.gemmgrid.integration.faults

/** What goes wrong in a task. */
sealed abstract class Act(val isRepeated: Boolean = false) extends Product with Serializable

object Act {
  case object Throw extends Act

  /** In every attempt, so that Spark gives up. */
  case object ThrowAlways extends Act(isRepeated = true)

  /** Sleeps until it is interrupted. */
  case object Stall extends Act

  /** Never returns, as a call into a hung driver does not. */
  case object Freeze extends Act

  /** Naps each time. */
  final case class Dawdle(millis: Long) extends Act(isRepeated = true)

  /** Waits until Spark kills the task. */
  case object Hold extends Act

  /** Holds, while the driver cancels the job. */
  case object Cancel extends Act

  /** Removes every slab of its executor, and tells no one. */
  case object LoseSlabs extends Act

  /** SIGKILL for its executor. */
  case object Kill extends Act

  /** Goes on, but its executor takes no more tasks, hands over its shuffle blocks and exits. */
  case object Decommission extends Act

  /** Naps until the executors without a task time out. After the job, all of them do. */
  case object IdleOut extends Act
}

/**
 * An act at a point, once that has been passed `skip` times. A task that never gets so far commits
 * the act at its end, so that no fault goes missing.
 *
 * @param rank
 *   means nothing at `pack` and `read`, where the first task to arrive acts
 */
final case class Fault(act: Act, point: String, rank: Int = 1, skip: Int = 0) {
  def isOfRank: Boolean = Fault.RankPoints.contains(point)

  override def toString: String =
    s"$act at $point" + (if (skip > 0) s"+$skip" else "") + (if (isOfRank) s" of rank $rank"
                                                             else "")
}

object Fault {
  val RankPoints: Seq[String] =
    Seq("start", "bootstrap", "upload", "network", "math", "download", "end")

  /** Begins the message of what a fault throws. */
  val Message = "Sabotage"
}
