package dev.gemmgrid.expr;

import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import org.jspecify.annotations.Nullable;

/**
 * All that is known of a matrix without its numbers.
 *
 * @param transposed whether its columns are the rows of its store
 * @param usedStoredCols the store's columns that hold anything, if it is known to be finite
 */
public record MatrixSchema(
    Axis rows, Axis cols, ElementType type, boolean transposed, @Nullable Indices usedStoredCols) {

  /** Of a result that is stored by its rows. */
  public static MatrixSchema of(Axis rows, Axis cols, ElementType type) {
    return new MatrixSchema(rows, cols, type, false, null);
  }

  public MatrixSchema withType(ElementType other) {
    return new MatrixSchema(rows, cols, other, transposed, usedStoredCols);
  }

  public MatrixSchema transpose() {
    return new MatrixSchema(/* rows= */ cols, /* cols= */ rows, type, !transposed, usedStoredCols);
  }

  MatrixSchema withShape(long numRows, long numCols) {
    return withAxes(rows.withSize(numRows, "row"), cols.withSize(numCols, "column"));
  }

  /** As an array of this shape, which has no ids: its whole numbers only say where cells lie. */
  public MatrixSchema asArray(long numRows, long numCols) {
    MatrixSchema shaped = withShape(numRows, numCols);
    return withAxes(shaped.rows.as(Axis.Kind.POSITIONS), shaped.cols.as(Axis.Kind.POSITIONS));
  }

  public MatrixSchema withAxes(Axis down, Axis across) {
    return new MatrixSchema(down, across, type, transposed, usedStoredCols);
  }

  public long storedRows() {
    return (transposed ? cols : rows).labels().size();
  }

  public long storedCols() {
    return (transposed ? rows : cols).labels().size();
  }

  public String shape() {
    return Sizes.shape(rows.size(), cols.size());
  }
}
