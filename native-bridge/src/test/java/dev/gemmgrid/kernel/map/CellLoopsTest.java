package dev.gemmgrid.kernel.map;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The device's contract meets only the kind of loop that this JVM takes. */
class CellLoopsTest {
  private static final int CELLS = CellLoop.MOST_CELLS;
  private static final double[] SPECIAL = {
    0,
    1,
    709.7,
    745,
    Double.MIN_VALUE,
    1e-310,
    Double.MAX_VALUE,
    Double.POSITIVE_INFINITY,
    Double.NaN
  };

  private final Random random = new Random(1);

  @ParameterizedTest
  @EnumSource
  void vectorLoopsAgreeWithPlainOnes(Real type) {
    assumeTrue(
        ModuleLayer.boot().findModule("jdk.incubator.vector").isPresent()
            && CellLoops.vector(ScalarFunction.ADD, type).isPresent(),
        "This JVM has no wide vectors");
    for (ScalarFunction function : ScalarFunction.values()) {
      CellLoops.vector(function, type).ifPresent(loop -> compare(loop, function, type));
    }
  }

  private void compare(CellLoop vector, ScalarFunction function, Real type) {
    double[] a = cells();
    double[] b = cells();
    double[] c = cells();
    double[] expected = new double[CELLS];
    double[] actual = new double[CELLS];
    CellLoops.plain(function, type).run(a, b, c, expected, CELLS);
    vector.run(a, b, c, actual, CELLS);
    for (int i = 0; i < CELLS; i++) {
      double ulp = type == Real.FLOAT ? Math.ulp((float) expected[i]) : Math.ulp(expected[i]);
      double bound = Double.isFinite(expected[i]) ? 3 * ulp : 0;
      assertEquals(expected[i], actual[i], bound, function + " of " + List.of(a[i], b[i], c[i]));
    }
  }

  private double[] cells() {
    double[] cells = new double[CELLS];
    Arrays.setAll(
        cells,
        at ->
            at % 3 == 0
                ? Math.copySign(SPECIAL[random.nextInt(SPECIAL.length)], random.nextGaussian())
                : Math.scalb(random.nextGaussian(), 5 - at % 11));
    return cells;
  }
}
