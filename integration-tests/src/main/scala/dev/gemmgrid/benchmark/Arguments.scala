package dev.gemmgrid.benchmark

import java.nio.file.Path

/** The benchmark's command line. */
final case class Arguments(
    cases: Seq[String] = Arguments.Cases,
    size: Int = 16384,
    mllibSize: Int = 4096,
    repeats: Int = 3,
    warmups: Int = 2,
    backend: String = "cuda",
    options: Map[String, String] = Map.empty,
    settings: Map[String, String] = Map.empty,
    sweeps: Seq[Map[String, String]] = Nil,
    explain: Boolean = false,
    jobs: Seq[String] = Nil,
    contenders: Seq[String] = Nil,
    data: Option[Path] = None,
    deltaJars: Seq[String] = Nil
) {
  def wants(name: String): Boolean = cases.contains(name)

  /** `count` rows at the default size, and in proportion at any other. */
  def scaled(count: Int): Int = (count.toLong * size / Arguments().size).toInt.max(1)
}

object Arguments {
  val Cases: Seq[String] =
    Seq(
      "jobs",
      "cached",
      "summa",
      "floors",
      "mllib",
      "latency",
      "nearest",
      "python",
      "expressions",
      "descent"
    ) ++ EngineCases.Names ++
      SearchCases.Names

  val Usage: String =
    s"""Usage: bin/benchmark [FLAGS]
       |Times gemmgrid, its floors and its peers on this machine, and prints a Markdown table.
       |
       |  --cases A,B,...     of ${Cases.mkString(", ")} (default: all)
       |  --size N            rows and columns of each matrix (${Arguments().size})
       |  --mllib-size N      the same for the mllib case (${Arguments().mllibSize})
       |  --repeats N         timed runs of a case (${Arguments().repeats})
       |  --warmups N         runs before those (${Arguments().warmups})
       |  --backend cuda|cpu  with cpu there are no floors, and the peer uses NumPy (cuda)
       |  --option KEY=VALUE  an option of every product; may be repeated
       |  --conf KEY=VALUE    a Spark setting, for the peers too; may be repeated
       |  --sweep K=V,K=V     one more line of the cached case, with these options, or session
       |                      settings if they start with "spark."; may be repeated
       |  --explain           prints each case's plan
       |
       |The case jobs times whole jobs from PySpark, beside their peers and floors. It also takes:
       |
       |  --jobs A,B,...      which ones; a wrong name lists them (default: all)
       |  --on A,B,...        of local, executor (one, in its own JVM), four-executors and peers
       |                      (default: all but four-executors)
       |  --data FOLDER       keeps the jobs' files there for the next time
       |  --delta-jars A,B    delta-spark and delta-storage, without which the job delta is skipped
       |
       |The cases ${EngineCases.Names.mkString(", ")} time one job on packed operands.
       |Streaming doubles the size. Products are in FP64 unless a line says otherwise.
       |The case nearest times the NEAREST BY join of Spark 4.2 and later, with gemmgrid and without.
       |The case python runs a product and a search in PySpark, in turns from Python and from Java.
       |The case expressions times whole jobs from PySpark beside PyTorch; descent does so on four executors.
       |
       |JAVA_OPTS adds JVM options. Python is PYSPARK_PYTHON, or else python3.""".stripMargin

  /** Throws an `IllegalArgumentException` that names the mistake. */
  def parse(words: List[String], parsed: Arguments = Arguments()): Arguments = words match {
    case Nil                   => parsed
    case "--explain" :: rest   => parse(rest, parsed.copy(explain = true))
    case flag :: value :: rest => parse(rest, set(parsed, flag, value))
    case flag :: Nil           => refuse(s"$flag is unknown or lacks its value")
  }

  private def set(parsed: Arguments, flag: String, value: String): Arguments = {
    def atLeast(least: Int) = value.toIntOption
      .filter(_ >= least)
      .getOrElse(refuse(s"$flag takes a whole number from $least, not '$value'"))
    def oneOf(choices: Seq[String])(word: String) =
      if (choices.contains(word)) word
      else refuse(s"$flag takes ${choices.mkString(", ")}, not '$word'")
    def pair(text: String) = text match {
      case s"$key=$setting" => key -> setting
      case _                => refuse(s"$flag takes KEY=VALUE, not '$text'")
    }
    def list = value.split(',').toSeq
    flag match {
      case "--cases"      => parsed.copy(cases = list.map(oneOf(Cases)))
      case "--size"       => parsed.copy(size = atLeast(1))
      case "--mllib-size" => parsed.copy(mllibSize = atLeast(1))
      case "--repeats"    => parsed.copy(repeats = atLeast(1))
      case "--warmups"    => parsed.copy(warmups = atLeast(0))
      case "--backend"    => parsed.copy(backend = oneOf(Seq("cuda", "cpu"))(value))
      case "--option"     => parsed.copy(options = parsed.options + pair(value))
      case "--conf"       => parsed.copy(settings = parsed.settings + pair(value))
      case "--sweep"      => parsed.copy(sweeps = parsed.sweeps :+ list.map(pair).toMap)
      case "--jobs"       => parsed.copy(jobs = list)
      case "--on"         => parsed.copy(contenders = list)
      case "--data"       => parsed.copy(data = Some(Path.of(value)))
      case "--delta-jars" => parsed.copy(deltaJars = list)
      case _              => refuse(s"$flag is unknown")
    }
  }

  private def refuse(message: String): Nothing = throw new IllegalArgumentException(message)
}
