package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.axis.Alignment;
import dev.gemmgrid.runtime.axis.Axis;
import dev.gemmgrid.runtime.axis.AxisMatcher;
import dev.gemmgrid.runtime.axis.Ids;
import dev.gemmgrid.runtime.rank.Factor;
import dev.gemmgrid.runtime.store.Store;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** How two operands' stored rows and columns make up a product, and the axes of its result. */
final class Pairing {
  /** An axis of the result, and the operand's stored row or column behind each of its own. */
  private record Outer(Axis axis, Indices stored) {}

  final Frame left;
  final Frame right;
  private final Alignment inner;
  private final Outer rows;
  private final Outer cols;

  Pairing(Frame left, Frame right, @Nullable Boolean allowUnmatched) {
    this.left = left;
    this.right = right;
    try {
      inner = AxisMatcher.match(left.cols(), right.rows(), allowUnmatched);
    } catch (GemmGridException e) {
      throw new GemmGridException(
          "Cannot multiply %s by %s. %s".formatted(left.shape(), right.shape(), e.getMessage()), e);
    }
    // A row may stand anywhere, since its id goes with it. Columns must be in order.
    rows = left.transposed() ? storedCols(left.rows(), left, right) : asStored(left.rows());
    cols = right.transposed() ? inOrder(right.cols()) : storedCols(right.cols(), right, left);
  }

  private static Outer asStored(Axis axis) {
    return new Outer(axis, Indices.range(0, axis.labels().size()));
  }

  private static Outer inOrder(Axis axis) {
    Axis.Listing listing = axis.present();
    return new Outer(new Axis(listing.ids(), axis.kind(), axis.extent()), listing.stored());
  }

  /** Sparse vectors' empty columns give only zeros, if all is finite, and then are not stored. */
  private static Outer storedCols(Axis axis, Frame owner, Frame partner) {
    Indices used = owner.usedStoredCols();
    if (used == null || partner.usedStoredCols() == null || used.size() > axis.size() / 2) {
      return asStored(axis);
    }
    return new Outer(new Axis(Ids.whole(DataTypes.LongType, used), axis.kind(), axis.size()), used);
  }

  long m() {
    return rows.stored.size();
  }

  long n() {
    return cols.stored.size();
  }

  long k() {
    return inner.size();
  }

  /** Floats only if both operands hold floats. */
  ElementType operandType() {
    return left.type() == right.type() ? left.type() : ElementType.FP64;
  }

  Frame result(ElementType type) {
    return new Frame(rows.axis, cols.axis, type, false, null);
  }

  Factor leftFactor(Store store) {
    return factor(store, rows.stored, inner.left(), left.transposed());
  }

  Factor rightFactor(Store store) {
    return factor(store, inner.right(), cols.stored, right.transposed());
  }

  private static Factor factor(Store store, Indices down, Indices across, boolean transposed) {
    return transposed
        ? new Factor(store, across, down, true)
        : new Factor(store, down, across, false);
  }
}
