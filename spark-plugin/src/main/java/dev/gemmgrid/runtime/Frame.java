package dev.gemmgrid.runtime;

import dev.gemmgrid.algorithm.Sizes;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.axis.Axis;
import org.jspecify.annotations.Nullable;

/**
 * All that is known of a matrix without its numbers.
 *
 * @param transposed whether its columns are the rows of its store
 * @param usedStoredCols the store's columns that hold anything, if it is known to be finite
 */
public record Frame(
    Axis rows, Axis cols, ElementType type, boolean transposed, @Nullable Indices usedStoredCols) {

  /** Of a result that is stored by its rows. */
  static Frame of(Axis rows, Axis cols, ElementType type) {
    return new Frame(rows, cols, type, false, null);
  }

  Frame withType(ElementType other) {
    return new Frame(rows, cols, other, transposed, usedStoredCols);
  }

  Frame transpose() {
    return new Frame(/* rows= */ cols, /* cols= */ rows, type, !transposed, usedStoredCols);
  }

  Frame withShape(long numRows, long numCols) {
    return withAxes(rows.withSize(numRows, "row"), cols.withSize(numCols, "column"));
  }

  /** As an array of this shape, which has no ids: its whole numbers only say where cells lie. */
  Frame asArray(long numRows, long numCols) {
    Frame shaped = withShape(numRows, numCols);
    return withAxes(shaped.rows.as(Axis.Kind.POSITIONS), shaped.cols.as(Axis.Kind.POSITIONS));
  }

  Frame withAxes(Axis down, Axis across) {
    return new Frame(down, across, type, transposed, usedStoredCols);
  }

  long storedRows() {
    return (transposed ? cols : rows).labels().size();
  }

  long storedCols() {
    return (transposed ? rows : cols).labels().size();
  }

  String shape() {
    return Sizes.shape(rows.size(), cols.size());
  }
}
