package dev.gemmgrid.program;

import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.program.MatrixAssertions.assertSameCells;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * What every device must do with an {@link Epilogue}. The products are exact in every precision,
 * and each term is signed and near 1, so none can go missing and no activation is the identity.
 */
abstract class EpilogueContract {
  private static final int INNER = 32;
  private static final double ALPHA = -0.3;
  private static final double BETA = 0.7;
  private static final double[] PEAKS = {1.25, 1, 0.9};

  private enum Part {
    ACCUMULATE,
    PEAKS,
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
    for (Activation activation : Activation.values()) {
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
    for (Activation activation : Activation.values()) {
      var script = new Script();
      List<Case> cases = new ArrayList<>();
      for (Set<Part> parts : allSubsets()) {
        if (!parts.contains(Part.ACCUMULATE)) {
          View data = script.upload(input, new Buffer("data", type).view(offset, rows, cols));
          var example = new Case(script, List.of(input), data, activation, parts, offset);
          script.add(new Op.Finish(Programs.laneInTurn(cases.size()), data, example.epilogue));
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
    Map<Activation, Matrix> expected =
        Map.of(
            Activation.RELU, Matrix.row(Double.NaN, huge, 0),
            Activation.GELU, Matrix.row(Double.NaN, huge, -0.0),
            Activation.RELU_BACKWARD, Matrix.row(0, huge, 0),
            Activation.GELU_BACKWARD, Matrix.row(Double.NaN, huge, -0.0));
    expected.forEach(
        (activation, cells) -> {
          var script = new Script();
          View data = script.upload(Matrix.row(Double.NaN, huge, -huge), type);
          View before = script.upload(Matrix.row(Double.NaN, huge, -huge), type);
          script.add(
              new Op.Finish(
                  Lane.MATH, data, new Epilogue(1, List.of(), null, 0, null, activation, before)));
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

  private static double activate(Activation activation, double value, double x) {
    double root = Math.sqrt(2 / Math.PI);
    double tanh = Math.tanh(root * (x + 0.044715 * x * x * x));
    return switch (activation) {
      case NONE -> value;
      case RELU -> Math.max(0, value);
      case GELU -> value * (1 + tanh) / 2;
      case RELU_BACKWARD -> x > 0 ? value : 0;
      case GELU_BACKWARD ->
          value * (1 + tanh + x * (1 - tanh * tanh) * root * (1 + 3 * 0.044715 * x * x)) / 2;
    };
  }

  /** One epilogue over a view that will hold the sum of {@code inputs}, and what it should give. */
  private static final class Case {
    /** Each of the few operations on a cell rounds once, in the device and in the reference. */
    private static final int ROUNDINGS = 16;

    private final Set<Part> parts;
    private final View data;
    private final Epilogue epilogue;
    private final List<Matrix> terms = new ArrayList<>();
    private final Matrix given;
    private final List<Matrix> results = new ArrayList<>();

    Case(
        Script script,
        List<Matrix> inputs,
        View data,
        Activation activation,
        Set<Part> parts,
        int offset) {
      this.parts = parts;
      this.data = data;
      ElementType type = data.type();
      int rows = (int) data.rows();
      int cols = (int) data.cols();
      Function<Matrix, View> upload =
          cells ->
              script.upload(
                  cells, new Buffer("part", type).view(offset, cells.rows(), cells.cols()));
      Matrix addend = Matrix.random(rows, cols, type, 5);
      Matrix bias = Matrix.random(1, cols, type, 6);
      given = Matrix.random(rows, cols, type, 7);
      boolean scaled = parts.contains(Part.PEAKS);
      epilogue =
          new Epilogue(
              ALPHA,
              scaled
                  ? Stream.of(Matrix.row(0.5, PEAKS[0], 0), Matrix.row(0, 0), Matrix.row(PEAKS[2]))
                      .map(cells -> script.upload(cells, FP64))
                      .toList()
                  : List.of(),
              parts.contains(Part.ADDEND) ? upload.apply(addend) : null,
              BETA,
              parts.contains(Part.BIAS) ? upload.apply(bias) : null,
              activation,
              parts.contains(Part.PRE_ACTIVATION) || activation.isBackward()
                  ? upload.apply(given)
                  : null);
      double alpha = scaled ? ALPHA * PEAKS[0] * PEAKS[1] * PEAKS[2] : ALPHA;
      inputs.forEach(input -> terms.add(input.map(cell -> alpha * cell)));
      if (parts.contains(Part.ADDEND)) {
        terms.add(addend.map(cell -> BETA * cell));
      }
      if (parts.contains(Part.BIAS)) {
        terms.add(Matrix.of(rows, cols, (row, col) -> bias.get(0, col)));
      }
    }

    Case download(Script script) {
      results.add(script.download(data));
      if (epilogue.preActivation() != null) {
        results.add(script.download(epilogue.preActivation()));
      }
      return this;
    }

    /** GELU may be as coarse as the operands are, and all else is as fine as the result's type. */
    void verify(double operandRoundoff) {
      Activation activation = epilogue.activation();
      double fine = ROUNDINGS * (data.type() == FP64 ? 0x1p-53 : 0x1p-24);
      boolean gelu = activation == Activation.GELU || activation == Activation.GELU_BACKWARD;
      for (int cell = 0; cell < data.cells(); cell++) {
        double sum = 0;
        double magnitude = 0;
        for (Matrix term : terms) {
          sum += term.cells()[cell];
          magnitude += Math.abs(term.cells()[cell]);
        }
        double before = activation.isBackward() ? given.cells()[cell] : sum;
        double bound = magnitude * (gelu ? fine + operandRoundoff : fine);
        assertEquals(
            activate(activation, sum, before), results.get(0).cells()[cell], bound, this::describe);
        if (results.size() > 1) {
          assertEquals(before, results.get(1).cells()[cell], magnitude * fine, this::describe);
        }
      }
    }

    private String describe() {
      return epilogue.activation() + " with " + parts;
    }
  }
}
