package dev.gemmgrid.source.pack;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.source.cells.SparseRow;
import dev.gemmgrid.store.DeviceRoom;
import dev.gemmgrid.store.ShardWriter;
import java.io.Serializable;
import java.util.BitSet;
import java.util.Iterator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/** Steps through the matrix rows of one partition. */
interface RowCursor {
  /** How a partition's Catalyst rows hold matrix rows. An id, if any, is their last field. */
  interface Format extends Serializable {
    RowCursor open(Iterator<InternalRow> rows);
  }

  /** Something wrong with the current row, worded to follow "Row 7 of the left operand". */
  final class BadRowException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    BadRowException(String complaint) {
      super(complaint);
    }

    static BadRowException isNull() {
      return new BadRowException("is null");
    }

    static BadRowException nullAt(int index, int width) {
      return new BadRowException("has a null at index " + index + " of its " + width);
    }

    static BadRowException nullIn(String column) {
      return new BadRowException("has a null in column \"" + column + "\"");
    }
  }

  /** Moves on, and returns a Catalyst row that has the id, or null at the end. */
  @Nullable InternalRow next();

  int width();

  /** The row, if it is given by its entries. It is asked once for each row. */
  default @Nullable SparseRow entries() {
    return null;
  }

  /** Writes every cell of any other row, in the stored type, over whatever is there. */
  void copyTo(byte[] slab, int offset);

  /** What takes its rows, once their width is known, if they are not to be copied one by one. */
  default @Nullable Filler filler(
      ShardWriter writer, @Nullable DeviceRoom room, int width, ElementType type) {
    return null;
  }

  /**
   * False if the host may never see its cells. An attempt that does must then not count them
   * either, so something else has to vouch that they do not change.
   */
  default boolean hasChecksums() {
    return true;
  }

  /** The columns that hold anything, if all rows so far were sparse and finite. */
  default @Nullable BitSet usedColumns() {
    return null;
  }
}
