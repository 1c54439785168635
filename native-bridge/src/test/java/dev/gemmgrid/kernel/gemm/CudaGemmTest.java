package dev.gemmgrid.kernel.gemm;

import static dev.gemmgrid.program.ElementType.FP64;
import static dev.gemmgrid.program.MatrixAssertions.assertProduct;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.cuda.blas.BlasProduct;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Matrix;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Plays the pieces in plain loops, with each operand at address 0 of an array of its own. */
class CudaGemmTest {
  private static final int LIMIT = 4;

  @ParameterizedTest
  @CsvSource({"3, 2, 4", "11, 2, 3", "2, 13, 3", "3, 2, 11", "7, 5, 11"})
  void piecesKeepToTheLimitAndAddUpToTheProduct(int m, int n, int k) {
    for (int bits = 0; bits < 8; bits++) {
      boolean transposeA = (bits & 1) != 0;
      boolean transposeB = (bits & 2) != 0;
      boolean accumulate = (bits & 4) != 0;
      Matrix a = Matrix.random(m, k, FP64, 1);
      Matrix b = Matrix.random(k, n, FP64, 2);
      Matrix c = Matrix.random(m, n, FP64, 3);
      Matrix start = Matrix.of(m, n, (row, col) -> accumulate ? c.get(row, col) : 0);
      Matrix storedA = a.transposedIf(transposeA);
      Matrix storedB = b.transposedIf(transposeB);
      var op =
          new GemmStep(view(storedA), transposeA, view(storedB), transposeB, view(c), accumulate);
      CudaGemm.productOf(op, View::byteOffset)
          .forEachPiece(
              LIMIT, piece -> multiply(piece, storedA.cells(), storedB.cells(), c.cells()));
      assertProduct(start, a, b, FP64, c);
    }
  }

  @ParameterizedTest
  @CsvSource({"64, 64, 96, 1", "65, 3, 97, 4", "130, 70, 200, 18"})
  void evenPiecesKeepToTheirSizesAndAddUpToTheProduct(int m, int n, int k, int count) {
    Matrix a = Matrix.random(m, k, FP64, 1);
    Matrix b = Matrix.random(k, n, FP64, 2);
    Matrix c = Matrix.random(m, n, FP64, 3);
    Matrix storedA = a.transposedIf(true);
    var op = new GemmStep(view(storedA), true, view(b), false, view(c), false);
    List<BlasProduct> pieces = CudaGemm.productOf(op, View::byteOffset).evenPieces(64, 96);
    assertEquals(count, pieces.size());
    for (BlasProduct piece : pieces) {
      assertTrue(
          Math.max(piece.c().down().size(), piece.c().across().size()) <= 64
              && piece.a().across().size() <= 96);
      play(piece, storedA.cells(), b.cells(), c.cells());
    }
    assertProduct(Matrix.of(m, n, (row, col) -> 0), a, b, FP64, c);
  }

  private static void multiply(BlasProduct piece, double[] a, double[] b, double[] c) {
    for (BlasProduct.Block block : List.of(piece.a(), piece.b(), piece.c())) {
      assertFalse(block.down().exceeds(LIMIT) || block.across().exceeds(LIMIT), block::toString);
    }
    play(piece, a, b, c);
  }

  private static void play(BlasProduct piece, double[] a, double[] b, double[] c) {
    for (int row = 0; row < piece.c().down().size(); row++) {
      for (int col = 0; col < piece.c().across().size(); col++) {
        double sum = piece.accumulate() ? c[index(piece.c(), row, col)] : 0;
        for (int k = 0; k < piece.a().across().size(); k++) {
          sum += a[index(piece.a(), row, k)] * b[index(piece.b(), k, col)];
        }
        c[index(piece.c(), row, col)] = sum;
      }
    }
  }

  private static int index(BlasProduct.Block block, int row, int col) {
    return (int)
        (block.address() / Double.BYTES
            + row * block.down().stride()
            + col * block.across().stride());
  }

  private static View view(Matrix matrix) {
    return new Buffer("test", FP64).view(0, matrix.rows(), matrix.cols());
  }
}
