package dev.gemmgrid.program;

import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.program.MatrixAssertions.assertSameCells;
import static dev.gemmgrid.scalar.ScalarFunction.ADD;
import static dev.gemmgrid.scalar.ScalarFunction.CAST;
import static dev.gemmgrid.scalar.ScalarFunction.GELU;
import static dev.gemmgrid.scalar.ScalarFunction.GELU_BACKWARD;
import static dev.gemmgrid.scalar.ScalarFunction.RELU;
import static dev.gemmgrid.scalar.ScalarFunction.RELU_BACKWARD;
import static dev.gemmgrid.scalar.ScalarFunction.SUBTRACT;
import static dev.gemmgrid.scalar.ScalarFunction.TIMES;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.scalar.ScalarFunction;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * What every device must do with the epilogue of a product. The products are exact in every
 * precision, and each term is signed and near 1, so none can go missing and no activation is the
 * identity.
 */
abstract class EpilogueContract {
  private static final int INNER = 32;
  private static final double ALPHA = -0.3;
  private static final double BETA = 0.7;
  private static final double SCALE = 1.125;
  private static final List<ScalarFunction> ACTIVATIONS =
      List.of(CAST, RELU, GELU, RELU_BACKWARD, GELU_BACKWARD);

  private enum Part {
    ACCUMULATE,
    SCALED,
    ADDEND,
    BIAS,
    PRE_ACTIVATION
  }

  abstract Device device();

  @ParameterizedTest
  @EnumSource(names = "INTEGER", mode = EnumSource.Mode.EXCLUDE)
  void endsAProduct(Precision precision) {
    Matrix a = quarters(70, INNER, 1);
    Matrix b = quarters(INNER, 48, 2);
    Matrix old = quarters(a.rows(), b.cols(), 3);
    Matrix product =
        Matrix.of(
            a.rows(),
            b.cols(),
            (row, col) ->
                IntStream.range(0, INNER).mapToDouble(k -> a.get(row, k) * b.get(k, col)).sum());
    for (ScalarFunction activation : ACTIVATIONS) {
      var script = new Script();
      List<Case> cases = new ArrayList<>();
      for (Set<Part> parts : allSubsets()) {
        boolean accumulate = parts.contains(Part.ACCUMULATE);
        View c = script.upload(accumulate ? old : old.map(cell -> Double.NaN), precision.c);
        var example =
            new Case(
                script,
                accumulate ? List.of(product, old) : List.of(product),
                c,
                activation,
                parts,
                0);
        precision.multiply(script, a, b, c, accumulate, example.epilogue);
        cases.add(example.download(script));
      }
      script.runOn(device());
      cases.forEach(example -> example.verify(precision.roundoff));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "FP32, 1, 1, 0",
    "FP32, 67, 36, 0",
    "FP32, 5, 1031, 1",
    "FP64, 1100, 3, 0",
    "FP64, 9, 64, 1"
  })
  void standsAlone(ElementType type, int rows, int cols, int offset) {
    Matrix input = Matrix.random(rows, cols, type, 4);
    for (ScalarFunction activation : ACTIVATIONS) {
      var script = new Script();
      List<Case> cases = new ArrayList<>();
      for (Set<Part> parts : allSubsets()) {
        if (!parts.contains(Part.ACCUMULATE)) {
          View data = script.upload(input, new Buffer("data", type).view(offset, rows, cols));
          var example = new Case(script, List.of(input), data, activation, parts, offset);
          script.add(example.epilogue);
          cases.add(example.download(script));
        }
      }
      script.runOn(device());
      cases.forEach(example -> example.verify(0));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"FP32", "FP64"})
  void keepsNanAndCopesWithHugeValues(ElementType type) {
    double huge = type.largest();
    Map<ScalarFunction, Matrix> expected =
        Map.of(
            RELU, Matrix.row(Double.NaN, huge, 0),
            GELU, Matrix.row(Double.NaN, huge, -0.0),
            RELU_BACKWARD, Matrix.row(0, huge, 0),
            GELU_BACKWARD, Matrix.row(Double.NaN, huge, -0.0));
    expected.forEach(
        (activation, cells) -> {
          var script = new Script();
          View data = script.upload(Matrix.row(Double.NaN, huge, -huge), type);
          View before = script.upload(Matrix.row(Double.NaN, huge, -huge), type);
          var formula = new Formula(data);
          script.add(formula.inPlace(activate(formula, activation, data, before)));
          Matrix result = script.download(data);
          script.runOn(device());
          assertSameCells(cells, result);
        });
  }

  private static List<Set<Part>> allSubsets() {
    return IntStream.range(0, 1 << Part.values().length)
        .mapToObj(
            bits ->
                Set.copyOf(
                    IntStream.range(0, Part.values().length)
                        .filter(i -> (bits >> i & 1) == 1)
                        .mapToObj(List.of(Part.values())::get)
                        .toList()))
        .toList();
  }

  private static Matrix quarters(int rows, int cols, long seed) {
    var random = new Random(seed);
    return Matrix.of(rows, cols, (row, col) -> (random.nextInt(9) - 4) / 4.0);
  }

  private static int activate(
      Formula formula, ScalarFunction activation, Object value, View before) {
    return isBackward(activation)
        ? formula.call(activation, value, before)
        : formula.call(activation, value);
  }

  private static boolean isBackward(ScalarFunction activation) {
    return activation.arity() == 2;
  }

  /** One epilogue over a view that will hold the sum of {@code inputs}, and what it should give. */
  private static final class Case {
    /** Each of the few operations on a cell rounds once, in the device and in the reference. */
    private static final int ROUNDINGS = 16;

    private final Set<Part> parts;
    private final View data;
    private final ScalarFunction activation;
    private final MapStep epilogue;
    private final List<Matrix> terms = new ArrayList<>();
    private final Matrix given;
    private final List<Matrix> results = new ArrayList<>();

    Case(
        Script script,
        List<Matrix> inputs,
        View data,
        ScalarFunction activation,
        Set<Part> parts,
        int offset) {
      this.parts = parts;
      this.data = data;
      this.activation = activation;
      ElementType type = data.type();
      int rows = (int) data.rows();
      int cols = (int) data.cols();
      Matrix addend = Matrix.random(rows, cols, type, 5);
      Matrix bias = Matrix.random(1, cols, type, 6);
      given = Matrix.random(rows, cols, type, 7);
      var formula = new Formula(data);
      boolean scaled = parts.contains(Part.SCALED);
      int sum = formula.call(TIMES, ALPHA, scaled ? formula.call(TIMES, data, SCALE) : data);
      inputs.forEach(input -> terms.add(input.map(cell -> (scaled ? SCALE : 1) * ALPHA * cell)));
      if (parts.contains(Part.ADDEND)) {
        View view = script.upload(addend, type, offset);
        sum = formula.call(SUBTRACT, sum, formula.call(TIMES, view, BETA));
        terms.add(addend.map(cell -> -BETA * cell));
      }
      if (parts.contains(Part.BIAS)) {
        sum = formula.call(ADD, script.upload(bias, type, offset), sum);
        terms.add(Matrix.of(rows, cols, (row, col) -> bias.get(0, col)));
      }
      View before = script.upload(given, type, offset);
      int result = activate(formula, activation, sum, before);
      epilogue =
          parts.contains(Part.PRE_ACTIVATION) && !isBackward(activation)
              ? formula.map(Lane.MATH, List.of(data, before), result, sum)
              : formula.inPlace(result);
    }

    Case download(Script script) {
      epilogue.outputs().forEach(view -> results.add(script.download(view)));
      return this;
    }

    /** GELU may be as coarse as the operands are, and all else is as fine as the result's type. */
    void verify(double operandRoundoff) {
      double fine = ROUNDINGS * (data.type() == FP64 ? 0x1p-53 : 0x1p-24);
      boolean gelu = activation == GELU || activation == GELU_BACKWARD;
      for (int cell = 0; cell < data.cells(); cell++) {
        double sum = 0;
        double magnitude = 0;
        for (Matrix term : terms) {
          sum += term.cells()[cell];
          magnitude += Math.abs(term.cells()[cell]);
        }
        double before = isBackward(activation) ? given.cells()[cell] : sum;
        double bound = magnitude * (gelu ? fine + operandRoundoff : fine);
        assertEquals(
            References.apply(activation, sum, before, 0),
            results.get(0).cells()[cell],
            bound,
            this::describe);
        if (results.size() > 1) {
          assertEquals(before, results.get(1).cells()[cell], magnitude * fine, this::describe);
        }
      }
    }

    private String describe() {
      return activation + " with " + parts;
    }
  }
}
