package dev.gemmgrid.rapids;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.EnumSet;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the compiler would check, if gemmgrid were built against the jar. */
class RapidsCallTest {
  private static final Set<RapidsCall> WITHOUT_TARGET =
      EnumSet.of(
          RapidsCall.CONVERT,
          RapidsCall.DEVICE,
          RapidsCall.IS_STARTED,
          RapidsCall.POOL_BYTES,
          RapidsCall.ALLOCATED_BYTES,
          RapidsCall.ALLOCATE);

  @ParameterizedTest
  @EnumSource
  void theJarHasTheMethod(RapidsCall call) {
    Method method = call.find();
    Class<?> owner = method.getDeclaringClass();
    String jar = owner.getProtectionDomain().getCodeSource().getLocation().getPath();
    assertTrue(jar.contains("rapids-4-spark"), jar);
    assertTrue(Modifier.isPublic(owner.getModifiers()), owner.getName());
    assertEquals(WITHOUT_TARGET.contains(call), Modifier.isStatic(method.getModifiers()));
  }

  @ParameterizedTest
  @CsvSource({
    "COLUMN, ROWS NULLS DATA OFFSETS VALIDITY CHILD",
    "CHILD, ROWS NULLS DATA VALIDITY CLOSE_VIEW",
    "DATA, ADDRESS LENGTH",
    "OFFSETS, ADDRESS LENGTH",
    "VALIDITY, ADDRESS LENGTH",
    "ALLOCATE, ADDRESS FREE"
  })
  void aResultTakesTheCallsThatAreMadeOnIt(RapidsCall first, String later) {
    Class<?> result = first.find().getReturnType();
    for (String name : later.split(" ", -1)) {
      assertTrue(
          RapidsCall.valueOf(name).find().getDeclaringClass().isAssignableFrom(result), name);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"GpuOOM", "GpuRetryOOM", "GpuSplitAndRetryOOM"})
  void aFullPoolIsRecognized(String name) throws ReflectiveOperationException {
    Object failure =
        Class.forName("com.nvidia.spark.rapids.jni." + name).getConstructor().newInstance();
    assertTrue(RapidsPool.meansFull((Throwable) failure));
  }
}
