package dev.gemmgrid.linalg;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import java.util.Random;
import org.apache.commons.math3.linear.BlockRealMatrix;
import org.apache.commons.math3.linear.RealMatrix;
import org.junit.jupiter.api.Test;

class SpectrumTest {
  /** A wide matrix has one, and its many zeros can keep the library from converging. */
  @Test
  void aGramOfLowRankIsDecomposed() {
    var random = new Random(1);
    for (int trial = 0; trial < 20; trial++) {
      int cols = 80 + 8 * trial;
      double[][] rows = new double[20 + 2 * trial][];
      Arrays.setAll(rows, row -> random.doubles(cols, -1, 1).toArray());
      RealMatrix x = new BlockRealMatrix(rows);
      RealMatrix gram = x.transpose().multiply(x);
      Spectrum spectrum = Spectrum.of(gram, rows.length);
      RealMatrix v = spectrum.vectors();
      assertEquals(gram.getTrace(), spectrum.values().getL1Norm(), 1e-12 * gram.getTrace());
      assertEquals(0, x.multiply(v).multiply(v.transpose()).subtract(x).getNorm(), 1e-11);
    }
  }
}
