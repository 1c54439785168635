package dev.gemmgrid.source.parquet;

import dev.gemmgrid.program.ElementType;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.unsafe.Platform;

/**
 * A row whose values have no nulls and already lie side by side, as in a slab. Its one field is the
 * id. It is reused, and so is the memory that it points to.
 */
public final class FlatRow extends GenericInternalRow {
  private static final long serialVersionUID = 1L;

  private final int valueBytes;
  private Object array = new byte[0];
  private long start;
  private int width;

  FlatRow(ElementType type) {
    super(new Object[1]);
    this.valueBytes = type.bytes();
  }

  /** The values are in a primitive array, from an offset as {@link Platform} counts it. */
  void pointTo(Object array, long start, int width) {
    this.array = array;
    this.start = start;
    this.width = width;
  }

  public int width() {
    return width;
  }

  public void copyTo(byte[] slab, int offset) {
    Platform.copyMemory(
        array, start, slab, Platform.BYTE_ARRAY_OFFSET + (long) offset, (long) width * valueBytes);
  }
}
