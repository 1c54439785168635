package dev.gemmgrid;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.junit.jupiter.api.Test;

class BridgeArchitectureTest {
  private static final String PROGRAM = "dev.gemmgrid.program..";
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
        .resideInAPackage(PROGRAM)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(CPU, CUDA, "dev.ludovic..")
        .check(MODULE);
  }

  @Test
  void noPublicSignatureShowsJavaCpp() {
    var leaks =
        MODULE.stream()
            .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC))
            .flatMap(type -> type.getMembers().stream())
            .filter(member -> member.getModifiers().contains(JavaModifier.PUBLIC))
            .filter(
                member ->
                    member.getAllInvolvedRawTypes().stream().anyMatch(resideInAPackage(JAVACPP)))
            .toList();
    assertEquals(List.of(), leaks);
  }
}
