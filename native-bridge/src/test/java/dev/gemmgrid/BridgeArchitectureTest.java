package dev.gemmgrid;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.dependencies.SliceAssignment;
import com.tngtech.archunit.library.dependencies.SliceIdentifier;
import dev.gemmgrid.cuda.CudaDevice;
import dev.gemmgrid.cuda.GpuAddressSpace;
import dev.gemmgrid.cuda.loader.GpuTraits;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.cuda.loader.Installation;
import dev.gemmgrid.cuda.loader.ProcessEnvironment;
import dev.gemmgrid.cuda.loader.Toolkit;
import dev.gemmgrid.cuda.nccl.NcclCollectives;
import dev.gemmgrid.program.Op;
import java.util.HashSet;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BridgeArchitectureTest {
  private static final String PROGRAM = "dev.gemmgrid.program..";
  private static final String SCALAR = "dev.gemmgrid.scalar..";
  private static final String KERNEL = "dev.gemmgrid.kernel..";
  private static final String CPU = "dev.gemmgrid.cpu..";
  private static final String CUDA = "dev.gemmgrid.cuda..";
  private static final String JAVACPP = "org.bytedeco..";

  private static final JavaClasses MODULE =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("dev.gemmgrid");

  @Test
  void nothingKnowsSpark() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.spark..", "scala..")
        .check(MODULE);
  }

  @Test
  void onlyCudaKnowsJavaCpp() {
    noClasses()
        .that()
        .resideOutsideOfPackage(CUDA)
        .should()
        .dependOnClassesThat()
        .resideInAPackage(JAVACPP)
        .check(MODULE);
  }

  @Test
  void programsKnowNeitherDevice() {
    noClasses()
        .that()
        .resideInAnyPackage(PROGRAM, SCALAR)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(KERNEL, CPU, CUDA, "dev.ludovic..")
        .check(MODULE);
  }

  @Test
  void packagesHaveNoCycle() {
    slices().matching("dev.gemmgrid.(**)").should().beFreeOfCycles().check(MODULE);
  }

  /** A class counts as one with those nested in it. */
  @Test
  void classesHaveNoCycle() {
    var files =
        new SliceAssignment() {
          @Override
          public SliceIdentifier getIdentifierOf(JavaClass type) {
            return SliceIdentifier.of(type.getName().replaceFirst("[$].*", ""));
          }

          @Override
          public String getDescription() {
            return "source files";
          }
        };
    slices().assignedFrom(files).should().beFreeOfCycles().check(MODULE);
  }

  @Test
  void noTwoClassesShareAName() {
    var names = new HashSet<String>();
    var repeated =
        MODULE.stream()
            .filter(JavaClass::isTopLevelClass)
            .map(JavaClass::getSimpleName)
            .filter(name -> !name.equals("package-info") && !names.add(name))
            .toList();
    assertEquals(List.of(), repeated);
  }

  @Test
  void computeStepsLieWithTheirKernels() {
    classes().that().implement(Op.Compute.class).should().resideInAPackage(KERNEL).check(MODULE);
  }

  @Test
  void thePluginsWaysInShowNoJavaCpp() {
    var leaks =
        Stream.of(
                CudaDevice.class,
                GpuAddressSpace.class,
                NcclCollectives.class,
                Gpus.class,
                GpuTraits.class,
                Installation.class,
                ProcessEnvironment.class,
                Toolkit.class)
            .flatMap(type -> MODULE.get(type).getMembers().stream())
            .filter(member -> member.getModifiers().contains(JavaModifier.PUBLIC))
            .filter(
                member ->
                    member.getAllInvolvedRawTypes().stream().anyMatch(resideInAPackage(JAVACPP)))
            .toList();
    assertEquals(List.of(), leaks);
  }
}
