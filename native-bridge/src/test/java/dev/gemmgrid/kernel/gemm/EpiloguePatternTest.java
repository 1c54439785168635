package dev.gemmgrid.kernel.gemm;

import static dev.gemmgrid.program.ElementType.FP32;
import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.scalar.ScalarFunction.ADD;
import static dev.gemmgrid.scalar.ScalarFunction.CAST;
import static dev.gemmgrid.scalar.ScalarFunction.EXP;
import static dev.gemmgrid.scalar.ScalarFunction.GELU;
import static dev.gemmgrid.scalar.ScalarFunction.RELU;
import static dev.gemmgrid.scalar.ScalarFunction.SUBTRACT;
import static dev.gemmgrid.scalar.ScalarFunction.TIMES;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Formula;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Script;
import dev.gemmgrid.scalar.Real;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class EpiloguePatternTest {
  private final View c = Script.view(FP32, 8, 4);
  private final View addend = Script.view(FP32, 8, 4);
  private final View bias = Script.view(FP32, 1, 4);
  private final Formula f = new Formula(c);

  @Test
  void findsTheTermsInAnyOrderOrNesting() {
    int product = f.call(TIMES, 3.0, f.callIn(Real.DOUBLE, TIMES, c, 0.5));
    assertFinds(new EpiloguePattern(null, 1.5, null, 0, null), product);
    assertFinds(new EpiloguePattern(RELU, 1, null, 0, bias), f.call(RELU, f.call(ADD, bias, c)));
    int difference = f.call(TIMES, f.call(SUBTRACT, addend, product), 2.0);
    assertFinds(new EpiloguePattern(null, -3, addend, 2, null), difference);
    assertFinds(
        new EpiloguePattern(GELU, 3, addend, -2, bias),
        f.call(GELU, f.call(SUBTRACT, bias, difference)));
  }

  @Test
  void leavesAllElseToAKernel() {
    for (int node :
        List.of(
            f.call(EXP, c),
            f.call(ADD, c, 1.0),
            f.call(TIMES, c, addend),
            f.call(SUBTRACT, c, c),
            f.call(SUBTRACT, c, bias),
            f.call(ADD, addend, bias),
            f.call(TIMES, f.call(RELU, c), 2.0),
            f.call(ADD, c, Script.view(FP32, 8, 1)),
            f.call(ADD, c, Script.view(FP64, 8, 4)),
            f.call(ADD, f.call(ADD, c, addend), Script.view(FP32, 8, 4)))) {
      assertEquals(Optional.empty(), EpiloguePattern.of(f.inPlace(node)));
    }
    assertEquals(
        Optional.empty(),
        EpiloguePattern.of(f.map(Lane.MATH, List.of(c, addend), f.call(RELU, c), c)));
  }

  @Test
  void keepsARoundingToFloats() {
    View wide = Script.view(FP64, 8, 4);
    var narrowing = new Formula(wide);
    assertEquals(
        Optional.empty(),
        EpiloguePattern.of(narrowing.inPlace(narrowing.callIn(Real.FLOAT, CAST, wide))));
  }

  private void assertFinds(EpiloguePattern expected, int node) {
    assertEquals(Optional.of(expected), EpiloguePattern.of(f.inPlace(node)));
  }
}
