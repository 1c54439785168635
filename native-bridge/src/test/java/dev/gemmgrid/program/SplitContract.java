package dev.gemmgrid.program;

import static dev.gemmgrid.program.MatrixAssertions.assertSameCells;

import dev.gemmgrid.kernel.gemm.SplitGemmStep;
import dev.gemmgrid.kernel.gemm.SplitGemmStep.Halves;
import dev.gemmgrid.program.Buffer.View;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What every device must do with products of halves. The cells here make every sum exact. */
abstract class SplitContract {
  private final SplittableRandom random = new SplittableRandom(1);

  abstract Device device();

  @ParameterizedTest
  @CsvSource({"1, 1, 1", "8, 32, 8", "128, 64, 128", "67, 1100, 131", "1701, 45, 257"})
  void multipliesHalvesAtOnceAndInPanels(int rows, int inner, int cols) {
    Matrix highOfA = half(inner, rows, 1);
    Matrix lowOfA = half(inner, rows, 64);
    Matrix highOfB = half(inner, cols, 1);
    Matrix lowOfB = half(inner, cols, 64);
    var script = new Script();
    var a = halves(script, highOfA, lowOfA);
    var b = halves(script, highOfB, lowOfB);
    View atOnce = script.upload(Matrix.of(rows, cols, (row, col) -> 7), ElementType.FP32, 3);
    View inPanels = script.upload(Matrix.of(rows, cols, (row, col) -> 7), ElementType.FP32);
    script.add(new SplitGemmStep(a, b, atOnce));
    new SplitGemmStep(a, b, inPanels).inPanels().forEach(script::add);
    Matrix foundAtOnce = script.download(atOnce);
    Matrix foundInPanels = script.download(inPanels);
    script.runOn(device());

    Matrix wanted =
        Matrix.of(
            rows,
            cols,
            (row, col) -> {
              double sum = 0;
              for (int term = 0; term < inner; term++) {
                double mixed =
                    highOfA.get(term, row) * lowOfB.get(term, col)
                        + lowOfA.get(term, row) * highOfB.get(term, col);
                sum +=
                    highOfA.get(term, row) * highOfB.get(term, col)
                        + mixed / SplitGemmStep.LOW_SCALE;
              }
              return sum;
            });
    assertSameCells(wanted, foundInPanels);
    assertSameCells(wanted, foundAtOnce);
  }

  /** Its spare columns hold NaN, which must reach no result. */
  private Matrix half(int inner, int lines, int unit) {
    int padded = lines + Math.floorMod(-lines, SplitGemmStep.ALIGNMENT);
    return Matrix.of(
        inner, padded, (term, line) -> line < lines ? unit * random.nextInt(1, 5) : Double.NaN);
  }

  private static Halves halves(Script script, Matrix high, Matrix low) {
    return new Halves(script.upload(high, ElementType.FP16), script.upload(low, ElementType.FP16));
  }
}
