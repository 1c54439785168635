package dev.gemmgrid.integration

import java.nio.charset.StandardCharsets.ISO_8859_1
import java.nio.file.Files
import org.scalatest.{Failed, Outcome}
import scala.jdk.CollectionConverters._

/** What NCCL itself says that it did, in all executors of an application. */
final class NcclLog {
  private lazy val folder = Environment.newFolder()

  def settings: Map[String, String] = Map(
    "spark.executorEnv.NCCL_DEBUG" -> "INFO",
    "spark.executorEnv.NCCL_DEBUG_SUBSYS" -> "INIT,ENV,ALLOC,TUNING",
    "spark.executorEnv.NCCL_DEBUG_FILE" -> s"$folder/%p.log"
  )

  /** Of a regular expression, in lines. */
  def count(pattern: String): Int = files.flatten.count(pattern.r.unanchored.matches)

  /** Whether the version is known, and before 2.`minor`. */
  def isBefore(minor: Int): Boolean =
    files.flatten
      .flatMap("NCCL version 2\\.(\\d+)".r.findFirstMatchIn)
      .exists(_.group(1).toInt < minor)

  /** Adds each executor's last notable lines to a failure. */
  def explain(outcome: Outcome): Outcome = outcome match {
    case Failed(cause) => Failed(s"$cause$summary", cause)
    case other         => other
  }

  private def summary: String = {
    val notable = "NCCL version|WARN|Init (START|COMPLETE)|ymmetric|Copy Engine".r.unanchored
    val last = files.flatMap(_.filter(notable.matches).takeRight(6))
    last.map(_.take(240)).mkString("\nFrom NCCL's logs:\n", "\n", "\n")
  }

  private def files: Seq[Seq[String]] = folder.toFile.listFiles().toSeq.map { file =>
    Files.readAllLines(file.toPath, ISO_8859_1).asScala.toSeq
  }
}

object NcclLog {
  val OnCopyEngines = "AllGather \\[Copy Engine\\]"

  /** A collective that ran in symmetric windows. */
  val InWindow = "\\[(Copy Engine|Symmetric)\\]"
}
