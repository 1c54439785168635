package dev.gemmgrid.benchmark

import java.nio.file.{Files, Path}
import scala.jdk.CollectionConverters._
import scala.sys.process.{Process, ProcessLogger}
import scala.util.Using

/** Runs `mapInArrow` in a PySpark application of its own, and checks what each run returned. */
object ArrowPeer {
  private val Scripts = Seq("arrow_peer.py", "peer_devices.py")

  def time(
      left: String,
      right: String,
      problem: Problem,
      arguments: Arguments,
      settings: Map[String, String],
      scratch: Path
  ): Timing = {
    for (script <- Scripts) {
      Using.resource(getClass.getResourceAsStream(script))(Files.copy(_, scratch.resolve(script)))
    }
    val results = scratch.resolve("peer-results.txt")
    val heap = "spark.driver.memory" -> s"${Runtime.getRuntime.maxMemory() >> 20}m"
    val command = Seq(
      sys.env.getOrElse("PYSPARK_PYTHON", "python3"),
      scratch.resolve(Scripts.head).toString,
      left,
      right,
      results.toString,
      s"--size=${problem.size}",
      s"--runs=${arguments.warmups + arguments.repeats}",
      s"--backend=${arguments.backend}"
    ) ++ problem.sampleColumns.map(column => s"--select=$column") ++
      (Map(heap) ++ settings).map { case (key, value) => s"--conf=$key=$value" }

    val status = Process(withPySpark(new ProcessBuilder(command: _*)))
      .!(ProcessLogger(Console.err.println(_)))
    if (status != 0) sys.error(s"The Python peer ended with status $status")
    Timing(Files.readAllLines(results).asScala.toSeq.map(checkedRun(_, problem)), arguments.warmups)
  }

  /** Takes PySpark from a full distribution; with bare jars, leaves Python to find its own. */
  private def withPySpark(process: ProcessBuilder): ProcessBuilder = {
    val libraries = Path.of(sys.env.getOrElse("SPARK_HOME", ""), "python", "lib")
    if (Files.isDirectory(libraries)) {
      val archives = libraries.toFile.listFiles().map(_.toString).filter(_.endsWith(".zip"))
      process.environment().put("PYTHONPATH", (archives ++ sys.env.get("PYTHONPATH")).mkString(":"))
    } else {
      process.environment().remove("SPARK_HOME")
    }
    process
  }

  private def checkedRun(line: String, problem: Problem): Run = {
    val numbers = line.split(' ').toSeq.map(_.toDoubleOption.getOrElse(Double.NaN))
    val (load, stream) = (numbers(0), numbers(1))
    val samples = numbers.drop(2).grouped(3).map(f => Sample(f(0).toInt, f(1).toInt, f(2)))
    problem.check(samples.toSeq)
    Run(load + stream, Seq("load B" -> load, "stream A" -> stream))
  }
}
