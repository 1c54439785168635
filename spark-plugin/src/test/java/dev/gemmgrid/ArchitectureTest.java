package dev.gemmgrid;

import static com.tngtech.archunit.base.DescribedPredicate.alwaysTrue;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.methods;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.dependencies.SliceAssignment;
import com.tngtech.archunit.library.dependencies.SliceIdentifier;
import java.util.HashSet;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Holds the module table of {@code docs/architecture.md}. */
class ArchitectureTest {
  private static final String ROOT = "dev.gemmgrid";

  private static final JavaClasses MODULE =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .withImportOption(location -> !location.contains("native-bridge"))
          .importPackages(ROOT);

  /** From the top. A package takes the place of the longest name that it starts with. */
  private static final List<List<String>> LAYERS =
      List.of(
          List.of("cli", "sql", "ml", "python", "doctor"),
          List.of(""),
          List.of("catalog", "tools"),
          List.of("linalg"),
          List.of("sink"),
          List.of("exec"),
          List.of("compile"),
          List.of("expr.operator"),
          List.of("source"),
          List.of("expr", "config"),
          List.of("format"),
          List.of("cluster", "store", "rapids", "metrics"),
          List.of("op"),
          List.of("plan", "layout"),
          List.of("spark"));

  /** Public names that every package may use. */
  private static final DescribedPredicate<JavaClass> VOCABULARY =
      belongToAnyOf(GemmGridException.class, Direction.class, Metric.class);

  @Test
  void eachPackageUsesOnlyThoseBelowIt() {
    var upwards =
        MODULE.stream()
            .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
            .filter(use -> MODULE.contain(use.getTargetClass().getName()))
            .filter(use -> !VOCABULARY.test(use.getTargetClass()))
            .filter(use -> layerOf(use.getTargetClass()) < layerOf(use.getOriginClass()))
            .toList();
    assertEquals(List.of(), upwards);
  }

  @Test
  void packagesHaveNoCycle() {
    assertNoCycle(ArchitectureTest::packageOf);
  }

  /** A file counts as one class, and so do a sealed type and its cases, and the public classes. */
  @Test
  void classesHaveNoCycle() {
    assertNoCycle(
        type -> {
          JavaClass file = outermost(type);
          return packageOf(file).isEmpty()
              ? ROOT
              : file.getRawInterfaces().stream()
                  .filter(parent -> parent.isTopLevelClass() && parent.reflect().isSealed())
                  .findFirst()
                  .orElse(file)
                  .getName();
        });
  }

  @Test
  void noTwoClassesOfEitherModuleShareAName() {
    var names = new HashSet<>();
    var repeated =
        new ClassFileImporter()
                .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
                .importPackages(ROOT)
                .stream()
                .filter(JavaClass::isTopLevelClass)
                .map(JavaClass::getSimpleName)
                .filter(name -> !name.equals("package-info") && !names.add(name))
                .toList();
    assertEquals(List.of(), repeated);
    assertTrue(names.contains("CudaDevice"));
  }

  @Test
  void oneLayerKnowsWhatSparkKeepsPrivate() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.gemmgrid.spark..")
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "org[.]apache[.]spark[.](SparkEnv|MapOutput.*|ExecutorAllocation.*|(rpc|shuffle|network|internal)[.].*"
                + "|scheduler[.](cluster.*|.*Scheduler.*)|storage[.](BlockManager|Disk.*|StorageUtils)"
                + "|util[.](Rpc|Thread|)Utils)[$]?")
        .check(MODULE);
  }

  @Test
  void nothingKnowsJavaCpp() {
    forbid("dev.gemmgrid..", "org.bytedeco..");
  }

  @Test
  void plansKnowNeitherSparkNorADevice() {
    for (String part : List.of("op", "plan", "layout")) {
      forbid(
          "dev.gemmgrid." + part + "..",
          "org.apache..",
          "scala..",
          "dev.gemmgrid.spark..",
          "dev.gemmgrid.cuda..",
          "dev.gemmgrid.cpu..");
    }
  }

  @Test
  void filesKnowNothingOfSlabsOrProducts() {
    forbid(
        "dev.gemmgrid.format..",
        "dev.gemmgrid.store..",
        "dev.gemmgrid.cluster..",
        "dev.gemmgrid.op..",
        "dev.gemmgrid.plan..");
  }

  @Test
  void theCommandLineUsesThePublicApiAndTheTools() {
    forbid(
        "dev.gemmgrid.cli..",
        "dev.gemmgrid.exec..",
        "dev.gemmgrid.expr..",
        "dev.gemmgrid.op..",
        "dev.gemmgrid.cluster..");
  }

  @Test
  void sqlsPlansKnowNoMatrix() {
    forbid("dev.gemmgrid.sql.plan..", ROOT, "dev.gemmgrid.sql", "dev.gemmgrid.expr..");
  }

  @Test
  void thePublicApiShowsNoInternalType() {
    DescribedPredicate<JavaClass> internal =
        JavaClass.Predicates.resideInAPackage("dev.gemmgrid.*..");
    methods()
        .that()
        .arePublic()
        .and()
        .areDeclaredInClassesThat()
        .resideInAPackage(ROOT)
        .should()
        .notHaveRawReturnType(internal)
        .andShould()
        .notHaveRawParameterTypes(DescribedPredicate.anyElementThat(internal).forSubtype())
        .check(MODULE);
  }

  private static JavaClass outermost(JavaClass type) {
    return type.getEnclosingClass().map(ArchitectureTest::outermost).orElse(type);
  }

  /** {@link Doctor} is the public name of its package's way in. */
  private static String packageOf(JavaClass type) {
    return belongToAnyOf(Doctor.class).test(type)
        ? "doctor"
        : type.getPackageName().replaceFirst(ROOT + "[.]?", "");
  }

  private static int layerOf(JavaClass type) {
    for (String name = packageOf(type); ; name = name.substring(0, name.lastIndexOf('.'))) {
      String known = name;
      var layer = IntStream.range(0, LAYERS.size()).filter(at -> LAYERS.get(at).contains(known));
      int found = layer.findFirst().orElse(-1);
      if (found >= 0) {
        return found;
      }
      assertTrue(name.contains("."), () -> type.getPackageName() + " has no layer");
    }
  }

  private static void assertNoCycle(Function<JavaClass, String> unit) {
    var units =
        new SliceAssignment() {
          @Override
          public SliceIdentifier getIdentifierOf(JavaClass type) {
            return MODULE.contain(type.getName())
                ? SliceIdentifier.of(unit.apply(type))
                : SliceIdentifier.ignore();
          }

          @Override
          public String getDescription() {
            return "units";
          }
        };
    slices()
        .assignedFrom(units)
        .should()
        .beFreeOfCycles()
        .ignoreDependency(alwaysTrue(), VOCABULARY)
        .check(MODULE);
  }

  private static void forbid(String from, String... to) {
    noClasses()
        .that()
        .resideInAPackage(from)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(to)
        .check(MODULE);
  }
}
