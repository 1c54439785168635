package dev.gemmgrid.linalg;

import dev.gemmgrid.GemmGridException;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;
import org.apache.commons.math3.exception.MaxCountExceededException;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.linear.BlockRealMatrix;
import org.apache.commons.math3.linear.EigenDecomposition;
import org.apache.commons.math3.linear.MatrixUtils;
import org.apache.commons.math3.linear.RealMatrix;
import org.apache.commons.math3.linear.RealVector;
import org.apache.commons.math3.linear.SingularValueDecomposition;
import org.slf4j.LoggerFactory;

/**
 * The largest eigenvalues of a positive semidefinite matrix, on the driver.
 *
 * @param values descending
 * @param vectors a column for each value
 */
record Spectrum(RealVector values, RealMatrix vectors) {
  private static final long SEED = 0;
  private static final int MOST_ITERATIONS = 50;

  /** A vector has converged when its residual is this share of its value, or is only rounding. */
  private static final double TOLERANCE = 1e-7;

  private static final double ROUNDING = 1e-13;

  /** The library wants each value to its own last digit, and may never get there among zeros. */
  private static final double SHIFT = 2;

  /** Of a matrix that is at hand. */
  static Spectrum of(RealMatrix matrix, int count) {
    return whole(matrix).leading(count).withFixedSigns();
  }

  /** How many vectors are iterated to find {@code count}. The spare ones speed it up. */
  static int subspaceWidth(int size, int count) {
    return (int) Math.min(size, count + Math.max(16L, count));
  }

  /** Of a matrix that can only be multiplied by, with subspace iteration from a random start. */
  static Spectrum iterate(UnaryOperator<RealMatrix> times, int size, int count) {
    int width = subspaceWidth(size, count);
    RealMatrix next = random(size, width);
    for (int iteration = 1; ; iteration++) {
      RealMatrix basis = new BlockRealMatrix(new SingularValueDecomposition(next).getU().getData());
      RealMatrix image = times.apply(basis);
      Spectrum within = whole(basis.transpose().multiply(image));
      Spectrum wanted = within.leading(count);
      var found = new Spectrum(wanted.values, basis.multiply(wanted.vectors));
      double residual = found.residual(image.multiply(wanted.vectors));
      if (residual <= TOLERANCE || iteration == MOST_ITERATIONS) {
        if (residual > TOLERANCE) {
          LoggerFactory.getLogger(Spectrum.class)
              .warn(
                  "The leading {} singular vectors are approximate, since the values after them are nearly as large: their relative residual is {} after {} iterations.",
                  count,
                  residual,
                  iteration);
        }
        return found.withFixedSigns();
      }
      // The unwanted values lie between 0 and about the last one, and fade faster if centered on 0.
      next = image.subtract(basis.scalarMultiply(within.values.getEntry(width - 1) / 2));
    }
  }

  private static Spectrum whole(RealMatrix matrix) {
    if (!Arrays.stream(matrix.getData())
        .flatMapToDouble(Arrays::stream)
        .allMatch(Double::isFinite)) {
      throw new GemmGridException(
          "The matrix cannot be decomposed: it holds NaN or infinity, or its squares overflow. fillMissing replaces NaN.");
    }
    // The library takes its symmetric method only if rounding has not disturbed the symmetry, and
    // squares the entries, so they are scaled to about 1.
    double scale = Math.scalb(1.0, Math.getExponent(Math.max(matrix.getNorm(), Double.MIN_NORMAL)));
    RealMatrix scaled = matrix.add(matrix.transpose()).scalarMultiply(0.5 / scale);
    try {
      return shifted(scaled, 0, scale);
    } catch (MaxCountExceededException lowRank) {
      return shifted(scaled, SHIFT, scale);
    }
  }

  private static Spectrum shifted(RealMatrix matrix, double shift, double scale) {
    RealMatrix identity = MatrixUtils.createRealIdentityMatrix(matrix.getRowDimension());
    var eigen = new EigenDecomposition(matrix.add(identity.scalarMultiply(shift)));
    double[] values = eigen.getRealEigenvalues();
    Arrays.setAll(values, index -> Math.max(0, values[index] - shift) * scale);
    return new Spectrum(new ArrayRealVector(values), eigen.getV());
  }

  private static RealMatrix random(int rows, int cols) {
    var random = new SplittableRandom(SEED);
    double[][] cells = new double[rows][];
    Arrays.setAll(cells, row -> random.doubles(cols, -1, 1).toArray());
    return new BlockRealMatrix(cells);
  }

  private Spectrum leading(int count) {
    return new Spectrum(
        values.getSubVector(0, count),
        vectors.getSubMatrix(0, vectors.getRowDimension() - 1, 0, count - 1));
  }

  /** The worst among the vectors, given the matrix times them. */
  private double residual(RealMatrix image) {
    double floor = Math.max(Double.MIN_NORMAL, values.getEntry(0) * ROUNDING / TOLERANCE);
    double worst = 0;
    for (int col = 0; col < values.getDimension(); col++) {
      double value = values.getEntry(col);
      RealVector miss = image.getColumnVector(col).combine(1, -value, vectors.getColumnVector(col));
      worst = Math.max(worst, miss.mapDivide(Math.max(value, floor)).getNorm());
    }
    return worst;
  }

  /** Makes each vector's largest entry positive; the first, of those that only rounding parts. */
  private Spectrum withFixedSigns() {
    RealMatrix signed = vectors.copy();
    for (int col = 0; col < values.getDimension(); col++) {
      RealVector vector = vectors.getColumnVector(col);
      double large = vector.getLInfNorm() * (1 - TOLERANCE);
      double first =
          Arrays.stream(vector.toArray())
              .filter(entry -> Math.abs(entry) >= large)
              .findFirst()
              .orElseThrow();
      signed.setColumnVector(col, vector.mapMultiply(Math.signum(first)).mapAdd(0.0));
    }
    return new Spectrum(values, signed);
  }
}
