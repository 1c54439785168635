package dev.gemmgrid.program;

import static dev.gemmgrid.program.ElementType.FP32;
import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.program.MatrixAssertions.assertSameCells;
import static dev.gemmgrid.scalar.ScalarFunction.ADD;
import static dev.gemmgrid.scalar.ScalarFunction.CAST;
import static dev.gemmgrid.scalar.ScalarFunction.GELU;
import static dev.gemmgrid.scalar.ScalarFunction.GELU_BACKWARD;
import static dev.gemmgrid.scalar.ScalarFunction.SIGMOID;
import static dev.gemmgrid.scalar.ScalarFunction.SUBTRACT;
import static dev.gemmgrid.scalar.ScalarFunction.TIMES;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What every device must do with {@link MapStep}. */
abstract class MapContract {
  /** The most by which CUDA documents any of these functions to be off. */
  private static final int ULPS = 4;

  abstract Device device();

  @ParameterizedTest
  @EnumSource(names = {"FP32", "FP64"})
  void computesEveryFunction(ElementType type) {
    List<Matrix> operands = List.of(hardCases(type, 0), hardCases(type, 1), hardCases(type, 2));
    var script = new Script();
    List<View> views = operands.stream().map(cells -> script.upload(cells, type)).toList();
    Map<ScalarFunction, Matrix> results = new EnumMap<>(ScalarFunction.class);
    for (ScalarFunction function : ScalarFunction.values()) {
      var formula = new Formula(views.get(0));
      View target = Script.view(type, 1, views.get(0).cols());
      int call = formula.call(function, views.subList(0, function.arity()).toArray());
      script.add(formula.map(Lane.MATH, List.of(target), call));
      results.put(function, script.download(target));
    }
    script.runOn(device());
    results.forEach(
        (function, result) -> {
          for (int cell = 0; cell < result.cols(); cell++) {
            double a = operands.get(0).get(0, cell);
            double b = operands.get(1).get(0, cell);
            double c = operands.get(2).get(0, cell);
            double expected = Rounding.round(type, References.apply(function, a, b, c));
            assertEquals(
                expected,
                result.get(0, cell),
                Double.isFinite(expected) ? bound(function, type, a, expected) : 0,
                () -> function + " of " + List.of(a, b, c));
          }
        });
  }

  @ParameterizedTest
  @CsvSource({
    "1, 1, 0",
    "1, 5000, 0",
    "1, 4099, 1",
    "5000, 1, 0",
    "4099, 3, 1",
    "3, 4100, 0",
    "67, 36, 0",
    "67, 36, 2",
    "130, 1031, 1",
    "300, 1028, 0",
    "17, 2052, 4"
  })
  void broadcastsMixedTypesIntoSeveralOutputs(int rows, int cols, int offset) {
    Matrix x = Matrix.random(rows, cols, FP32, 1);
    Matrix row = Matrix.random(1, cols, FP64, 2);
    Matrix column = Matrix.random(rows, 1, FP32, 3);
    var script = new Script();
    View data = script.upload(x, FP32, offset);
    var formula = new Formula(data);
    int centred = formula.callIn(Real.DOUBLE, SUBTRACT, data, script.upload(row, FP64, offset));
    int scaled = formula.call(TIMES, centred, script.upload(column, FP32, offset));
    int moved = formula.call(ADD, scaled, script.upload(Matrix.row(0.1), FP64, offset));
    View around = script.upload(Matrix.of(1, offset + rows * cols + 4, (i, j) -> 7), FP64);
    View wide = around.buffer().view(offset, rows, cols);
    View copy = Script.view(FP64, rows, cols);
    View filled = Script.view(FP32, rows, cols);
    List<View> outputs = List.of(data, wide, copy, filled);
    script.add(formula.map(Programs.laneInTurn(rows), outputs, moved, centred, data, 0.3));
    List<Matrix> results = outputs.stream().map(script::download).toList();
    Matrix after = script.download(around.buffer().view(wide.end(), 1, 4));
    script.runOn(device());

    Matrix differences = Matrix.of(rows, cols, (i, j) -> x.get(i, j) - row.get(0, j));
    assertSameCells(
        Matrix.of(
            rows, cols, (i, j) -> (float) differences.get(i, j) * (float) column.get(i, 0) + 0.1f),
        results.get(0));
    assertSameCells(differences, results.get(1));
    assertSameCells(x, results.get(2));
    assertSameCells(x.map(cell -> 0.3f), results.get(3));
    assertSameCells(Matrix.row(7, 7, 7, 7), after);
  }

  @ParameterizedTest
  @EnumSource(names = {"FP32", "FP64"})
  void roundsAProductBeforeItIsAdded(ElementType type) {
    var script = new Script();
    Matrix cells = Matrix.random(9, 31, type, 1);
    View x = script.upload(cells, type);
    View y = script.upload(cells, type);
    var formula = new Formula(x);
    script.add(
        formula.inPlace(
            formula.call(SUBTRACT, formula.call(TIMES, x, x), formula.call(TIMES, y, y))));
    Matrix result = script.download(x);
    script.runOn(device());
    assertSameCells(cells.map(cell -> 0), result);
  }

  @Test
  void roundsToTheTypeOfACall() {
    var script = new Script();
    View x = script.upload(Matrix.row(0.1, 1e300, 1e-300), FP64);
    var formula = new Formula(x);
    script.add(formula.inPlace(formula.callIn(Real.FLOAT, CAST, x)));
    Matrix result = script.download(x);
    script.runOn(device());
    assertSameCells(Matrix.row(0.1f, Double.POSITIVE_INFINITY, 0), result);
  }

  @Test
  void takesALargeTree() {
    var script = new Script();
    Matrix expected = Matrix.random(40, 52, FP64, 0);
    View first = script.upload(expected, FP64);
    var formula = new Formula(first);
    List<Matrix> terms = new ArrayList<>();
    Object sum = first;
    for (int input = 1; input <= 16; input++) {
      terms.add(Matrix.random(40, 52, FP32, input));
      int term = formula.call(TIMES, script.upload(terms.get(input - 1), FP32), 1.0 / input);
      sum = formula.call(SUBTRACT, formula.call(TIMES, formula.call(ADD, sum, term), 0.9), 0.1);
    }
    script.add(formula.inPlace(sum));
    Matrix result = script.download(first);
    script.runOn(device());
    double[] cells = expected.cells();
    for (int input = 1; input <= 16; input++) {
      for (int at = 0; at < cells.length; at++) {
        cells[at] = (cells[at] + terms.get(input - 1).cells()[at] * (1.0 / input)) * 0.9 - 0.1;
      }
    }
    assertSameCells(expected, result);
  }

  @Test
  void refusesAnInputOfAnotherShape() {
    var formula = new Formula(Script.view(FP32, 4, 6));
    assertEquals(
        "View[buffer=test, offset=0, rows=2, cols=6] of fp32 does not fit a tree over 4 x 6 cells",
        assertThrows(IllegalArgumentException.class, () -> formula.inPlace(Script.view(FP32, 2, 6)))
            .getMessage());
  }

  /** All triples of special values, and then cells of many sizes. */
  private static Matrix hardCases(ElementType type, int operand) {
    double least = type == FP32 ? Float.MIN_VALUE : Double.MIN_VALUE;
    double[] special =
        DoubleStream.of(
                0,
                least,
                0.5,
                1,
                3,
                88.5,
                100,
                709.5,
                740,
                type.largest() / 2,
                Double.POSITIVE_INFINITY)
            .flatMap(value -> DoubleStream.of(value, -value))
            .toArray();
    int choices = special.length + 1;
    int triples = choices * choices * choices;
    int stride = (int) Math.pow(choices, operand);
    var random = new Random(operand);
    return Matrix.of(
        1,
        2 * triples + 1,
        (row, cell) -> {
          int choice = cell / stride % choices;
          if (cell >= triples) {
            return Rounding.round(type, Math.scalb(random.nextGaussian(), 7 - cell % 40));
          }
          return choice == special.length ? Double.NaN : special[choice];
        });
  }

  /** GELU's tanh form cancels, and exp(-x) overflows a little before the sigmoid vanishes. */
  private static double bound(ScalarFunction function, ElementType type, double a, double value) {
    boolean gelu = function == GELU || function == GELU_BACKWARD;
    double size = gelu ? Math.min(type.largest() / 2, Math.abs(a)) : value;
    double vanished = function == SIGMOID ? 1 / type.largest() : 0;
    int ulps = ULPS * (function == GELU ? 4 : gelu ? 64 : 1);
    return ulps * (type == FP32 ? Math.ulp((float) size) : Math.ulp(size)) + vanished;
  }
}
