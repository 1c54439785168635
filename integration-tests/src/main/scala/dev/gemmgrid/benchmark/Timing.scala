package dev.gemmgrid.benchmark

/**
 * One run whose result was right.
 *
 * @param parts
 *   named shares of the time, in seconds
 */
final case class Run(seconds: Double, parts: Seq[(String, Double)] = Nil, note: String = "")

/** All runs of one contender, the first `warmups` of which do not count. */
final case class Timing(runs: Seq[Run], warmups: Int) {
  private val counted = runs.drop(warmups)

  def median: Double = Timing.median(counted.map(_.seconds))

  def medianOf(part: String): Double = Timing.median(counted.map(_.parts.toMap.apply(part)))

  def allRuns: String = {
    val seconds = runs.map(run => f"${run.seconds}%.3f")
    val cold = seconds.take(warmups).map(time => s"($time)")
    (cold ++ seconds.drop(warmups)).mkString(" ")
  }

  def detail: String = {
    val parts = runs.last.parts.map { case (name, _) => f"$name ${medianOf(name)}%.3f" }
    Seq(runs.last.note, parts.mkString(", ")).filter(_.nonEmpty).mkString("; ")
  }
}

object Timing {
  def of(arguments: Arguments)(run: => Run): Timing =
    Timing(Seq.fill(arguments.warmups + arguments.repeats)(run), arguments.warmups)

  /** The value of `work` and the seconds it took. */
  def timed[T](work: => T): (T, Double) = {
    val start = System.nanoTime()
    val value = work
    (value, (System.nanoTime() - start) / 1e9)
  }

  private def median(values: Seq[Double]): Double = {
    val sorted = values.sorted
    (sorted((sorted.size - 1) / 2) + sorted(sorted.size / 2)) / 2
  }
}
