package dev.gemmgrid.rapids;

import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.ElementType;
import java.util.BitSet;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * A cuDF table of a list of numbers and, perhaps, an id. Its offsets, null masks and ids are copied
 * to the host; its numbers stay where they are, until it is closed.
 */
public final class CudfBatch implements AutoCloseable {
  private final Object table;
  private final int cellBytes;
  private final int rows;
  private int[] offsets = {0};
  private BitSet nullRows = new BitSet();
  private BitSet nullCells = new BitSet();
  private long cells;
  private @Nullable CudfIds ids;

  private CudfBatch(Object table, ElementType type, @Nullable DataType idType, AddressSpace space) {
    this.table = table;
    this.cellBytes = type.bytes();
    Object listView = RapidsCall.COLUMN.get(table, 0);
    var list = new CudfColumn(listView, space);
    this.rows = list.rows;
    if (rows == 0) {
      return; // An empty list has no offsets, and may have no child.
    }
    offsets = list.offsets();
    nullRows = list.nulls();
    Object childView = RapidsCall.CHILD.get(listView, 0);
    try {
      var child = new CudfColumn(childView, space);
      CudfColumn.require(offsets[rows] <= child.rows, "offsets beyond its values");
      cells = child.address(cellBytes);
      nullCells = child.nulls();
    } finally {
      RapidsCall.CLOSE_VIEW.call(childView);
    }
    if (idType != null) {
      ids = new CudfIds(new CudfColumn(RapidsCall.COLUMN.get(table, 1), space), idType);
    }
  }

  /** Takes over a table, even if it throws. On the thread that pulled the table. */
  public static CudfBatch of(
      Object table, ElementType type, @Nullable DataType idType, AddressSpace space) {
    try {
      return new CudfBatch(table, type, idType, space);
    } catch (RuntimeException | Error failure) {
      RapidsCall.CLOSE_TABLE.call(table);
      throw failure;
    }
  }

  public int rows() {
    return rows;
  }

  public @Nullable Object id(int row) {
    return ids == null ? null : ids.get(row);
  }

  /** A null row may still span values. */
  public boolean isNull(int row) {
    return nullRows.get(row);
  }

  public int width(int row) {
    return offsets[row + 1] - offsets[row];
  }

  public long address(int row) {
    return cells + (long) offsets[row] * cellBytes;
  }

  /** The index of the first null in a row, or -1. */
  public int firstNull(int row) {
    int cell = nullCells.nextSetBit(offsets[row]);
    return cell >= 0 && cell < offsets[row + 1] ? cell - offsets[row] : -1;
  }

  /** How many rows from {@code first} on, up to {@code most}, form a dense matrix with no null. */
  public int denseRows(int first, int most) {
    int nullCell = nullCells.nextSetBit(offsets[first]);
    int row = first;
    while (row < rows
        && row - first < most
        && !isNull(row)
        && width(row) == width(first)
        && (nullCell < 0 || nullCell >= offsets[row + 1])) {
      row++;
    }
    return row - first;
  }

  @Override
  public void close() {
    RapidsCall.CLOSE_TABLE.call(table);
  }
}
