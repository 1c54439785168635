package dev.gemmgrid.integration.extended

import dev.gemmgrid.integration._
import java.nio.file.Files
import scala.jdk.CollectionConverters._

/** The built jar on Spark 3.5 with Scala 2.12, with two executors in JVMs of their own. */
class Spark35Suite extends BackendSuite("cpu") {
  private val reference = Reference.signed(13, 11, 7)
  private val folder = Environment.newFolder()

  private lazy val application: Command = {
    reference.left.writeCsv(folder.resolve("a.csv"))
    reference.right.writeCsv(folder.resolve("b.csv"))
    val settings =
      Deployment.cluster(2).withOptions("backend" -> backend, "block-size" -> 4).settings
    val arguments = settings.toSeq.flatMap { case (key, value) => Seq("--conf", s"$key=$value") } ++
      Seq("--class", classOf[Spark35Application].getName, Environment.testClasses, folder) ++
      Algorithms.All
    Command.submit(Environment.spark35Home, "2.12", arguments: _*)
  }

  private def assertRecorded(name: String, algorithm: String): Unit = {
    val (log, record) = (application.errors, folder.resolve(s"$name.product"))
    if (!Files.exists(record))
      fail(log.linesIterator.filterNot(_.contains(" INFO ")).mkString("\n"))
    val lines = Files.readAllLines(record).asScala.toSeq
    assert(lines.head.matches(s"3\\.5\\.\\d+ $algorithm $backend 2"))
    reference.check(Matrix.parseCsv(lines.tail))
  }

  for (algorithm <- Algorithms.All) test(algorithm)(assertRecorded(algorithm, algorithm))

  test("a lost slab")(assertRecorded("lost-slab", "summa"))

  test("rows and entries, out and in again")(assertRecorded("data-frames", "summa"))

  for (format <- Spark35Application.FORMATS.asScala) {
    test(s"an operand written and read as .$format")(assertRecorded(format, "summa"))
  }

  test("Parquet is read in place, from a path and from a DataFrame") {
    application.assertSucceeded()
    val lines = Files.readAllLines(folder.resolve("in-place.txt")).asScala
    assert(lines.head.toDouble < 1e-9)
    assert(lines.count(_.contains("pages read in place")) == 2)
  }

  test("the SQL functions") {
    assertRecorded("sql", "summa")
    val text = Files.readString(folder.resolve("sql.txt"))
    assert(text.startsWith("0 jobs"))
    assertMentions(text, "GemmGrid", "LeftSemi", "AnalysisException: gemmgrid_gram: ", "nope")
  }

  test("the application ends cleanly")(application.assertSucceeded())
}
