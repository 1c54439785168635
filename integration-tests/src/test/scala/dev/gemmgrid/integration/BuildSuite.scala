package dev.gemmgrid.integration

import com.tngtech.archunit.ArchConfiguration
import com.tngtech.archunit.core.importer.ClassFileImporter
import com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses
import dev.gemmgrid.GridMatrix
import dev.gemmgrid.integration.Environment.Spark
import java.net.URLClassLoader
import java.nio.file.{Files, Path}
import java.util.Properties
import java.util.jar.JarFile
import org.scalatest.funsuite.AnyFunSuite
import scala.jdk.CollectionConverters._
import scala.util.Using

/** What can be read off the class files. */
class BuildSuite extends AnyFunSuite {
  private val sparks = Environment.sparks
  private val compiledFor = sparks.find(_.home == Environment.sparkHome).get

  private def loading[T](spark: Spark, more: Path*)(work: ClassLoader => T): T = {
    val jars = spark.home.resolve("jars").toRealPath().toFile.listFiles() ++ more.map(_.toFile)
    val jdk = ClassLoader.getPlatformClassLoader
    Using.resource(new URLClassLoader(jars.map(_.toURI.toURL), jdk))(work)
  }

  private def linking[T](location: Path, spark: Spark)(work: Linker => T): T =
    loading(spark, location)(path => work(new Linker(path)))

  private def entries(jar: Path): Seq[String] =
    Using.resource(new JarFile(jar.toFile))(_.entries().asScala.map(_.getName).toList)

  /**
   * Not the shaded libraries, which have parts that we never load, and whose needs are left out.
   */
  private def ourClasses(jar: Path): Seq[String] = entries(jar).collect {
    case s"dev/gemmgrid/$name.class" if !name.startsWith("shaded/") => s"dev/gemmgrid/$name"
  }

  private def bundle(cuda: Int): Path =
    Path.of(Environment.bundle.toString.replace("cuda13", s"cuda$cuda"))

  private def assertNone(problems: Iterable[String]): Unit =
    assert(problems.isEmpty, problems.mkString("\n", "\n", ""))

  private def assertLinks(jar: Path, spark: Spark): Unit = linking(jar, spark) { linker =>
    val ours = ourClasses(jar)
    assert(
      ours.contains("dev/gemmgrid/GridMatrix") && ours.contains("dev/gemmgrid/cuda/loader/Nccl")
    )
    val expected = SparkInternals.missingFrom(spark)
    val found = ours.flatMap(linker.problemsOf)
    assertNone(found.filterNot(problem => expected.exists(problem.contains)))
    assertNone(expected.filterNot(member => found.exists(_.contains(member))))
  }

  private def overrides(spark: Spark): Set[String] = linking(Environment.bundle, spark) { linker =>
    ourClasses(Environment.bundle).flatMap(c => linker.overridesOf(c).map(s"$c." + _)).toSet
  }

  private lazy val intendedOverrides = overrides(compiledFor)

  test("all that the jar for CUDA 12 refers to is in its preset, or in Spark") {
    assertLinks(bundle(12), compiledFor)
  }

  for (cuda <- Seq(12, 13)) {
    test(s"the jar for CUDA $cuda holds that version's preset, and the shims that we call") {
      val preset = new Properties
      Using.resource(new JarFile(bundle(cuda).toFile)) { jar =>
        val entry = jar.getEntry("META-INF/maven/org.bytedeco/cuda/pom.properties")
        preset.load(jar.getInputStream(entry))
      }
      assert(preset.getProperty("version").startsWith(s"$cuda."))
      val names = entries(bundle(cuda)).toSet
      for (library <- Seq("cudart", "cublas", "cufile", "cusolver", "cusparse", "nccl", "nvrtc")) {
        assert(names(s"org/bytedeco/cuda/linux-x86_64/libjni$library.so"), library)
      }
    }
  }

  for (cuda <- Seq(12, 13)) {
    test(s"the jar for CUDA $cuda binds the calls of NCCL that are made by name") {
      loading(compiledFor, bundle(cuda)) { path =>
        def overloads(name: String) = path
          .loadClass("org.bytedeco.cuda.global.nccl")
          .getMethods
          .toSeq
          .collect { case method if method.getName == name => method.getParameterTypes.toSeq }
        def binds(name: String, types: String) =
          overloads(name).exists(_.map(_.getSimpleName).mkString(" ") == types)
        val grow = "ncclComm int ncclUniqueId int PointerPointer ncclConfig_t"
        assert(binds("ncclCommGrow", grow) == (cuda == 13))
        assert(binds("ncclCommGetUniqueId", "ncclComm ncclUniqueId") == (cuda == 13))
        val window = overloads("ncclCommWindowDeregister").map(_.last)
        val pointer = path.loadClass("org.bytedeco.javacpp.Pointer")
        assert(
          window.size == 1 && window.head.getConstructors.exists(
            _.getParameterTypes.toSeq == Seq(pointer)
          )
        )
      }
    }
  }

  test("the jar for CUDA 13 has the functions of FP64 emulation, which are called by name") {
    loading(compiledFor, bundle(13)) { path =>
      def find(name: String) = Class.forName(s"org.bytedeco.$name", false, path)
      val cublas = find("cuda.global.cublas")
      val pointer = find("javacpp.Pointer")
      val settings = find("cuda.cublas.cublasLtEmulationDescOpaque_t")
      settings.getConstructor(pointer)
      val functions = Seq[(String, Seq[Class[_]])](
        "Create" -> Seq(find("javacpp.PointerPointer")),
        "SetAttribute" -> Seq(settings, classOf[Int], pointer, classOf[Long]),
        "Destroy" -> Seq(settings)
      )
      for ((name, parameters) <- functions) {
        val function = cublas.getMethod(s"cublasLtEmulationDesc$name", parameters: _*)
        assert(function.getReturnType == classOf[Int])
      }
    }
  }

  test("every supported line of Spark is checked") {
    val lines = sparks.map(_.version.replaceFirst("\\.\\d+$", "")).distinct
    assert(lines == Seq("3.5", "4.0", "4.1", "4.2", "4.3"))
  }

  for (spark <- sparks) {
    test(s"$spark has all that the built jar refers to")(assertLinks(Environment.bundle, spark))

    if (spark != compiledFor) test(s"$spark calls every method that overrides one of Spark's") {
      assert(intendedOverrides("dev/gemmgrid/spark/TaskRdd.getPreferredLocations"))
      assertNone(intendedOverrides -- overrides(spark))
    }

    test(s"$spark has the methods that are called by name") {
      assertNone(linking(Environment.bundle, spark)(SparkInternals.unresolvedCalls(spark, _)))
    }

    test(s"$spark has the names and words that are matched") {
      assertNone(linking(Environment.bundle, spark)(SparkInternals.changedWords(spark, _)))
    }
  }

  // The Python package's tests start a real server of the Spark that the code is compiled for.
  for (spark <- sparks if spark != compiledFor) {
    test(s"the Connect server of $spark has the job tag and the event that are matched") {
      val server = spark.home.resolveSibling("connect.jar")
      assume(Files.exists(server), "mvn verify fetches it under -Dconnect.skip=false")
      assertNone(loading(spark, Environment.bundle, server)(SparkInternals.changedInConnect))
    }
  }

  test("every call by name is among those that are checked") {
    val made = linking(Environment.bundle, compiledFor) { linker =>
      ourClasses(Environment.bundle).flatMap(SparkInternals.callsByNameIn(_, linker))
    }
    assert(made.toSet == SparkInternals.checkedCalls, "SparkInternals must list each call")
  }

  test("a call that links on Scala 2.13 only is found") {
    val caller = classOf[SparkSuite].getName.replace('.', '/')
    val found = linking(Environment.testClasses, sparks.head)(_.problemsOf(caller))
    assert(found.exists(_.contains("no member org/apache/spark/SparkContext.parallelize")))
  }

  test("the suites run against the built jar") {
    val location = classOf[GridMatrix].getProtectionDomain.getCodeSource.getLocation
    assert(Path.of(location.toURI).toRealPath() == Environment.bundle)
  }

  test("the suites and the benchmark use only the public API") {
    val ours = Seq("dev.gemmgrid.integration", "dev.gemmgrid.benchmark")
    val internal = "dev\\.gemmgrid\\.(?!integration\\.|benchmark\\.|ml\\.)[a-z]\\w*\\..*"
    // The rule needs only names, and reading Spark's classes would take most of this suite's time.
    ArchConfiguration.get().setResolveMissingDependenciesFromClassPath(false)
    noClasses()
      .should()
      .dependOnClassesThat()
      .haveNameMatching(internal)
      .check(new ClassFileImporter().importPackages(ours: _*))
  }
}
