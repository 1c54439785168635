package dev.gemmgrid.integration

import com.tngtech.archunit.core.importer.ClassFileImporter
import com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses
import dev.gemmgrid.GridMatrix
import java.net.URLClassLoader
import java.nio.file.Path
import java.util.jar.JarFile
import org.scalatest.funsuite.AnyFunSuite
import scala.jdk.CollectionConverters._
import scala.util.Using

/** What can be read off the class files. */
class BuildSuite extends AnyFunSuite {
  private def problemsOnSpark35(classes: Seq[String], location: Path): Seq[String] = {
    val jars = Environment.spark35Home.resolve("jars").toFile.listFiles() :+ location.toFile
    val jdk = ClassLoader.getPlatformClassLoader
    Using.resource(new URLClassLoader(jars.map(_.toURI.toURL), jdk)) { classPath =>
      classes.flatMap(new Linker(classPath).problemsOf)
    }
  }

  test("all that the built jar refers to is there on Spark 3.5 with Scala 2.12") {
    val ours = Using.resource(new JarFile(Environment.bundle.toFile)) {
      _.entries().asScala.map(_.getName).collect { case s"dev/gemmgrid/$name.class" => name }.toList
    }
    assert(ours.contains("GridMatrix"))
    val problems = problemsOnSpark35(ours.map("dev/gemmgrid/" + _), Environment.bundle)
    assert(problems.isEmpty, problems.mkString("\n", "\n", ""))
  }

  test("that check finds a call that links on Scala 2.13 only") {
    val caller = classOf[SparkSuite].getName.replace('.', '/')
    val problems = problemsOnSpark35(Seq(caller), Environment.testClasses)
    assert(problems.exists(_.contains("no member org/apache/spark/SparkContext.parallelize")))
  }

  test("the suites run against the built jar") {
    val location = classOf[GridMatrix].getProtectionDomain.getCodeSource.getLocation
    assert(Path.of(location.toURI).toRealPath() == Environment.bundle)
  }

  test("the suites and the benchmark use only the public API") {
    val ours = Seq("dev.gemmgrid.integration", "dev.gemmgrid.benchmark")
    val internal = "dev\\.gemmgrid\\.(?!integration\\.|benchmark\\.|ml\\.)[a-z]\\w*\\..*"
    noClasses()
      .should()
      .dependOnClassesThat()
      .haveNameMatching(internal)
      .check(new ClassFileImporter().importPackages(ours: _*))
  }
}
