package dev.gemmgrid.integration

import java.io.File
import java.nio.file.{Files, Path}
import org.apache.commons.io.FileUtils
import org.apache.spark.SPARK_VERSION
import org.scalatest.Assertions.cancel

/** Where things are. The suites run in the module's folder, with what `run-suites` exports. */
object Environment {

  /** A release of Spark, as a folder of jars. */
  final case class Spark(version: String, home: Path) {
    val numbers: (Int, Int, Int) = {
      val parts = version.split('.').map(_.toInt)
      (parts(0), parts(1), parts(2))
    }

    def isAtLeast(major: Int, minor: Int): Boolean =
      Ordering[(Int, Int, Int)].gteq(numbers, (major, minor, 0))

    def scalaVersion: String = if (isAtLeast(4, 0)) "2.13" else "2.12"

    override def toString: String = s"Spark $version"
  }

  val repository: Path = Path.of("..").toRealPath()

  def bundle: Path = fromVariable("GEMMGRID_JAR")

  def sparkHome: Path = fromVariable("SPARK_HOME")

  /** Oldest first. The folder `sparks` has a module for each but the one that the suites run on. */
  def sparks: Seq[Spark] = {
    val others = Path.of("sparks").toFile.listFiles().toSeq.collect {
      case module if module.getName.head.isDigit && new File(module, "pom.xml").exists() =>
        Spark(module.getName, module.toPath.toAbsolutePath.resolve("target/spark-home"))
    }
    (Spark(SPARK_VERSION, sparkHome) +: others).sortBy(_.numbers)
  }

  def testClasses: Path = Path.of(classOf[Slab].getProtectionDomain.getCodeSource.getLocation.toURI)

  /** Options for a JVM that lives for seconds. The class archive is made by `run-suites`. */
  def shortLivedJvm: Seq[String] = {
    val archive = Path.of("target/spark.jsa").toAbsolutePath
    // The options also go through lists that are split at spaces.
    val isUsable = Files.exists(archive) && !archive.toString.contains(' ')
    // Another Spark's jars do not fit the archive, which the JVM then ignores.
    val sharing = if (isUsable) Seq(s"-XX:SharedArchiveFile=$archive", "-Xlog:cds*=off") else Nil
    "-XX:TieredStopAtLevel=1" +: sharing
  }

  /** A file or folder of public test data. Cancels the test where there is none. */
  def data(name: String): Path = sys.env.get("GEMMGRID_TEST_DATA") match {
    case Some(folder) => Path.of(folder, name).toRealPath()
    case None         => cancel("GEMMGRID_TEST_DATA is not set")
  }

  /** A new folder that lasts as long as this JVM. */
  def newFolder(): Path = Files.createTempDirectory(scratch, "test")

  private lazy val scratch: Path = {
    val folder = Files.createTempDirectory("gemmgrid-tests")
    sys.addShutdownHook(FileUtils.deleteQuietly(folder.toFile): Unit)
    folder
  }

  private def fromVariable(name: String): Path =
    Path.of(sys.env.getOrElse(name, sys.error(s"$name is not set"))).toRealPath()
}
