package dev.gemmgrid.cpu;

import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** The loop of each function and type, made when it is first needed. */
final class CellLoops {
  private record Key(ScalarFunction function, Real type) {}

  private static final Map<Key, CellLoop> MADE = new ConcurrentHashMap<>();

  private CellLoops() {}

  static CellLoop of(ScalarFunction function, Real type) {
    return MADE.computeIfAbsent(new Key(function, type), CellLoops::make);
  }

  private static CellLoop make(Key key) {
    try (InputStream in = PlainLoop.class.getResourceAsStream("PlainLoop.class")) {
      return (CellLoop)
          MethodHandles.lookup()
              .defineHiddenClass(Objects.requireNonNull(in).readAllBytes(), true)
              .lookupClass()
              .getDeclaredConstructors()[0]
              .newInstance(key.function.java(), key.type == Real.FLOAT);
    } catch (IOException | ReflectiveOperationException failure) {
      throw new IllegalStateException("Cannot make the loop for " + key, failure);
    }
  }
}
