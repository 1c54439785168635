package dev.gemmgrid.linalg;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.exec.Actions;
import dev.gemmgrid.exec.Lease;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.expr.operator.MatMul;
import dev.gemmgrid.sink.Output;
import dev.gemmgrid.source.Sources;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.commons.math3.linear.BlockRealMatrix;
import org.apache.commons.math3.linear.RealMatrix;
import org.jspecify.annotations.Nullable;

/**
 * A matrix's leading singular values and right vectors, from the eigenvectors of X'X. The devices
 * do the products, and only what has a row for each column of X reaches the driver.
 */
public final class Decomposition implements AutoCloseable {
  /** Up to here the driver decomposes X'X whole in less time than a few jobs take. */
  private static final int MOST_COLS_ON_DRIVER = 256;

  /** And up to so many subspace widths, in less time than it would orthogonalize the subspace. */
  private static final int MOST_WIDTHS_ON_DRIVER = 6;

  /** Forming X'X costs as many iterations on X as this, times columns over subspace width. */
  private static final double GRAM_COST = 0.25;

  private static final int USUAL_ITERATIONS = 16;

  /** Below this share of the largest, a singular value's square is lost in rounding. */
  private static final double RESOLUTION = 1e-7;

  private final Expression matrix;
  private final Lease lease;
  private final Axis cols;
  private final Spectrum spectrum;
  private @Nullable Double traceOfGram;

  /** Computes it. */
  public Decomposition(Expression matrix, int count) {
    this.matrix = matrix;
    this.lease = new Lease(matrix);
    try {
      MatrixSchema frame = Actions.schema(matrix);
      long most = Math.min(frame.rows().size(), frame.cols().size());
      if (count < 1 || count > most) {
        throw new GemmGridException(
            "k must be from 1 to %d for a %s matrix, not %d."
                .formatted(most, frame.shape(), count));
      }
      Output.requireDriverFits(matrix.session(), frame.cols().size(), 2L * count);
      this.cols = frame.cols().storing(frame.cols().all().ids());
      this.spectrum = solve(count);
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      lease.close();
      throw failure;
    }
  }

  public double[] singularValues() {
    return spectrum.values().map(Math::sqrt).toArray();
  }

  /** The Frobenius norm, which takes a job unless X'X has come to the driver. */
  public double norm() {
    return traceOfGram != null ? Math.sqrt(traceOfGram) : Output.norm(matrix);
  }

  /** V, with the matrix's column ids as its row ids. */
  public Expression rightVectors() {
    return labelled(spectrum.vectors());
  }

  /** XV. */
  public Expression scores() {
    return MatMul.of(matrix, rightVectors());
  }

  /** U, with zeros for the values that cannot be told from zero. */
  public Expression leftVectors() {
    double[] values = singularValues();
    RealMatrix scaled = spectrum.vectors().copy();
    for (int col = 0; col < values.length; col++) {
      double factor = values[col] > RESOLUTION * values[0] ? 1 / values[col] : 0;
      scaled.setColumnVector(col, scaled.getColumnVector(col).mapMultiply(factor));
    }
    return MatMul.of(matrix, labelled(scaled));
  }

  @Override
  public void close() {
    lease.close();
  }

  private Spectrum solve(int count) {
    int size = (int) cols.size();
    int width = Spectrum.subspaceWidth(size, count);
    Expression gram = Statistics.inDoubles(Statistics.gram(matrix));
    if (size <= Math.max(MOST_COLS_ON_DRIVER, (long) MOST_WIDTHS_ON_DRIVER * width)) {
      RealMatrix whole = collect(gram);
      traceOfGram = whole.getTrace();
      return Spectrum.of(whole, count);
    }
    boolean gramIsCheaper =
        size < Actions.schema(matrix).rows().size() && GRAM_COST * size / width < USUAL_ITERATIONS;
    return gramIsCheaper
        ? iterate(gram, basis -> MatMul.of(gram, basis), count)
        : iterate(
            matrix,
            basis -> MatMul.of(matrix.transpose(), Statistics.inDoubles(MatMul.of(matrix, basis))),
            count);
  }

  private Spectrum iterate(Expression resident, UnaryOperator<Expression> times, int count) {
    boolean wasPersisted = Actions.isPersisted(resident);
    try (Lease unused = new Lease(resident)) {
      Actions.persist(List.of(resident));
      return Spectrum.iterate(
          basis -> collect(Statistics.inDoubles(times.apply(labelled(basis)))),
          (int) cols.size(),
          count);
    } finally {
      if (!wasPersisted) {
        Actions.unpersist(resident);
      }
    }
  }

  private static RealMatrix collect(Expression result) {
    try (Lease unused = new Lease(result)) {
      var output = new Output(result, /* keepsSlabs= */ false);
      return new BlockRealMatrix(output.toArrays(Long.MAX_VALUE, Long.MAX_VALUE));
    }
  }

  private Expression labelled(RealMatrix vectors) {
    return Sources.local(
        matrix.session(), vectors.getData(), packed -> packed.withAxes(cols, packed.cols()));
  }
}
