package dev.gemmgrid;

import dev.gemmgrid.expr.operator.Reductions;
import dev.gemmgrid.linalg.Statistics;
import java.util.Objects;

/** The methods of {@link GridMatrix} that reduce its rows or columns, and those built on them. */
public abstract sealed class MatrixReductions extends MatrixArithmetic permits GridMatrix {
  MatrixReductions() {}

  /**
   * The sum of each row, as one column, or of each column, as one row. Every reduction keeps the
   * ids of the other axis, works in doubles, and gives NaN where it meets one.
   */
  public GridMatrix sum(Direction direction) {
    return derive(x -> Reductions.sum(x, given(direction)));
  }

  /** The sum of all cells, as a matrix of one cell. {@link GridMatrix#item} gives its number. */
  public GridMatrix sum() {
    return derive(x -> Reductions.sum(x, null));
  }

  /** The mean of each row or column. */
  public GridMatrix mean(Direction direction) {
    return derive(x -> Reductions.mean(x, given(direction)));
  }

  /** The mean of all, as a matrix of one cell. */
  public GridMatrix mean() {
    return derive(x -> Reductions.mean(x, null));
  }

  /** The smallest cell of each row or column. */
  public GridMatrix min(Direction direction) {
    return derive(x -> Reductions.min(x, given(direction)));
  }

  /** The smallest cell of all, as a matrix of one cell. */
  public GridMatrix min() {
    return derive(x -> Reductions.min(x, null));
  }

  /** The largest cell of each row or column. */
  public GridMatrix max(Direction direction) {
    return derive(x -> Reductions.max(x, given(direction)));
  }

  /** The largest cell of all, as a matrix of one cell. */
  public GridMatrix max() {
    return derive(x -> Reductions.max(x, null));
  }

  /**
   * The variance of each row or column, over n - {@code ddof}: give 0 for a population, and 1 for a
   * sample.
   */
  public GridMatrix variance(Direction direction, int ddof) {
    return derive(x -> Reductions.variance(x, given(direction), ddof));
  }

  /** The variance of all cells, over n - {@code ddof}, as a matrix of one cell. */
  public GridMatrix variance(int ddof) {
    return derive(x -> Reductions.variance(x, null, ddof));
  }

  /**
   * The standard deviation of each row or column, over n - {@code ddof}: give 0 for a population,
   * and 1 for a sample.
   */
  public GridMatrix std(Direction direction, int ddof) {
    return derive(x -> Reductions.std(x, given(direction), ddof));
  }

  /** The standard deviation of all cells, over n - {@code ddof}, as a matrix of one cell. */
  public GridMatrix std(int ddof) {
    return derive(x -> Reductions.std(x, null, ddof));
  }

  /** The Euclidean length of each row or column. */
  public GridMatrix norm(Direction direction) {
    return derive(x -> Reductions.norm(x, given(direction)));
  }

  /**
   * The position from 0 of the first smallest cell of each row or column, or of its first NaN.
   * Positions count in the order of {@link GridMatrix#toLocal()}.
   */
  public GridMatrix argMin(Direction direction) {
    return derive(x -> Reductions.argMin(x, given(direction)));
  }

  /** As {@link #argMin}, for the largest cell. */
  public GridMatrix argMax(Direction direction) {
    return derive(x -> Reductions.argMax(x, given(direction)));
  }

  /** With this as the gradient of {@code x.add(bias)}, that of the bias: one row of column sums. */
  public GridMatrix biasGradient() {
    return sum(Direction.EACH_COLUMN);
  }

  /** Each NaN replaced by the mean of the rest of its row or column, or by 0 if all are NaN. */
  public GridMatrix fillMissing(Direction direction) {
    return derive(x -> Statistics.fillMissing(x, given(direction)));
  }

  /** Each row or column less its mean. */
  public GridMatrix center(Direction direction) {
    return derive(x -> Statistics.center(x, given(direction)));
  }

  /** Each row or column over its Euclidean length. One of zeros stays zero. */
  public GridMatrix normalize(Direction direction) {
    return derive(x -> Statistics.normalize(x, given(direction)));
  }

  /**
   * X'X, with the column ids on both axes. It takes a product's options, but floats too are summed
   * in FP64 unless {@code precision} is given.
   */
  public GridMatrix gram() {
    return derive(Statistics::gram);
  }

  /** The sample covariance between columns, over n - 1; otherwise as {@link #gram}. */
  public GridMatrix covariance() {
    return derive(Statistics::covariance);
  }

  /** Pearson's correlation between columns, NaN for a constant one; otherwise as {@link #gram}. */
  public GridMatrix correlation() {
    return derive(Statistics::correlation);
  }

  private static Direction given(Direction direction) {
    return Objects.requireNonNull(direction, "direction");
  }
}
