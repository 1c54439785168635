package dev.gemmgrid.integration.faults

import dev.gemmgrid.Metric
import java.util.SplittableRandom

/** One fault of a campaign. `isReplaced` says whether a lost executor gets a successor. */
final case class Trial(
    workload: Workload,
    settings: Seq[(String, Any)],
    fault: Fault,
    isReplaced: Boolean
) {
  override def toString: String = {
    val plan = settings.map { case (key, value) => s"$key=$value" }.mkString(" ")
    s"$fault${if (isReplaced) "" else ", for good,"} in ${workload.name} ($plan)"
  }
}

object Trial {
  val Executors = 3
  val Cores = 2

  /** Those that cost a JVM or a whole deadline are rarer. */
  private val Acts: Seq[Act] = Seq[(Act, Int)](
    Act.Throw -> 8,
    Act.LoseSlabs -> 7,
    Act.Cancel -> 4,
    Act.Kill -> 2,
    Act.Decommission -> 2,
    Act.IdleOut -> 1,
    Act.Dawdle(10) -> 2,
    Act.ThrowAlways -> 1,
    Act.Stall -> 1
  ).flatMap { case (act, weight) => Seq.fill(weight)(act) }

  /** The same seed gives the same trials. */
  def series(seed: Long, mostRanks: Int): Iterator[Trial] = {
    val dice = new Dice(new SplittableRandom(seed), mostRanks)
    Iterator.continually(dice.trial())
  }

  private final class Dice(random: SplittableRandom, mostRanks: Int) {
    def trial(): Trial = {
      val work = workload()
      val act = oneOf(Acts)
      val isReplaced = !Set[Act](Act.Kill, Act.Decommission)(act) || random.nextBoolean()
      // Ranks that are left open are one an executor, and do not wait for a successor.
      val isOpen = !isReplaced || act == Act.IdleOut
      val ranks = if (isOpen) Executors else oneOf(Seq(1, 2, 2, 3, 3, 4, 4, 5, 6)).min(mostRanks)
      val algorithm = if (act == Act.IdleOut) "broadcast" else oneOf(work.algorithms)
      val settings = Seq[(String, Any)](
        "algorithm" -> algorithm,
        "ranks" -> (if (isOpen) "auto" else ranks),
        "block-size" -> oneOf(Seq(4, 7, 16, 64)),
        "panel-size" -> oneOf(Seq("auto", "8", "21")),
        "strip-size" -> oneOf(Seq("auto", "16", "33")),
        "lookahead" -> random.nextInt(3),
        "test.slab-bytes" -> oneOf(Seq("2k", "32m"))
      )
      val talks = ranks > 1 && algorithm != "broadcast"
      val points = Fault.RankPoints.filter(point => talks || !Set("bootstrap", "network")(point))
      // The deadline is for ranks: the user's own code may take as long as it likes.
      val point = oneOf(if (act == Act.Stall) points else points ++ Seq("pack", "read"))
      val skip = if (Set("start", "bootstrap", "end")(point)) 0 else oneOf(Seq(0, 0, 0, 1, 2, 5))
      // Under dynamic allocation, there may be one executor.
      val rank = if (act == Act.IdleOut) 0 else random.nextInt(ranks)
      Trial(work, settings, Fault(act, point, rank, skip), isReplaced)
    }

    private def workload(): Workload = {
      val (m, k, n) = (size(), size(), size())
      random.nextInt(8) match {
        case 0 | 1 | 2 => Workload.product(m, k, n, transposed = random.nextBoolean())
        case 3         => Workload.expression(m, k, n)
        case 4         => Workload.persisted(m, k, n)
        case 5         => Workload.search(m, n, k, oneOf(Metric.values().toSeq), 1 + m % 7)
        case 6         => Workload.covariance(m + 1, k)
        case _         => Workload.pca(m + 1, k, 1 + n % m.min(k).min(4))
      }
    }

    /** Often smaller than the number of ranks. */
    private def size(): Int = 1 + random.nextInt(oneOf(Seq(5, 40, 100, 100)))

    private def oneOf[T](choices: Seq[T]): T = choices(random.nextInt(choices.size))
  }
}
