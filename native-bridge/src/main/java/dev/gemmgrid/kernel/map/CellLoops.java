package dev.gemmgrid.kernel.map;

import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The loop of each function and type, made when it is first needed. Each is a copy of its class,
 * which the JIT compiler profiles and compiles for that function alone.
 */
public final class CellLoops {
  /** Without the optimizing compiler, the Vector API is many times slower than plain loops. */
  private static final boolean HAS_VECTORS =
      ModuleLayer.boot().findModule("jdk.incubator.vector").isPresent()
          && !System.getProperty("java.vm.info", "").matches(".*(emulated-client|interpreted).*");

  private record Key(ScalarFunction function, Real type) {}

  private static final Map<Key, CellLoop> MADE = new ConcurrentHashMap<>();

  /** For its conversions. */
  static final CellLoop CAST = of(ScalarFunction.CAST, Real.FLOAT);

  private CellLoops() {}

  public static CellLoop of(ScalarFunction function, Real type) {
    return MADE.computeIfAbsent(
        new Key(function, type),
        key ->
            HAS_VECTORS
                ? vector(function, type).orElseGet(() -> plain(function, type))
                : plain(function, type));
  }

  static CellLoop plain(ScalarFunction function, Real type) {
    return copyOf("PlainLoop", function, type);
  }

  static Optional<CellLoop> vector(ScalarFunction function, Real type) {
    return Optional.of(copyOf("VectorLoop", function, type)).filter(CellLoop::serves);
  }

  private static CellLoop copyOf(String name, ScalarFunction function, Real type) {
    try (InputStream in = CellLoops.class.getResourceAsStream(name + ".class")) {
      return (CellLoop)
          MethodHandles.lookup()
              .defineHiddenClass(Objects.requireNonNull(in, name).readAllBytes(), true)
              .lookupClass()
              .getDeclaredConstructor(ScalarFunction.class, boolean.class)
              .newInstance(function, type == Real.FLOAT);
    } catch (IOException | ReflectiveOperationException failure) {
      throw new IllegalStateException("Cannot make the loop for " + function, failure);
    }
  }
}
