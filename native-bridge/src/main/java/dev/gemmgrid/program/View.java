package dev.gemmgrid.program;

import java.util.Objects;

/** A dense row-major matrix inside a buffer, {@code offset} cells from its start. */
public record View(Buffer buffer, long offset, long rows, long cols) {
  public ElementType type() {
    return buffer.type();
  }

  public long cells() {
    return rows * cols;
  }

  public long bytes() {
    return cells() * type().bytes();
  }

  public long byteOffset() {
    return offset * type().bytes();
  }

  /** The first cell after this view. */
  public long end() {
    return offset + cells();
  }

  public boolean isEmpty() {
    return cells() == 0;
  }

  /** {@code count} of this view's rows, starting at {@code first}. */
  public View rows(long first, long count) {
    Objects.checkFromIndexSize(first, count, rows);
    return new View(buffer, offset + first * cols, count, cols);
  }

  public boolean overlaps(View other) {
    return buffer == other.buffer && Math.max(offset, other.offset) < Math.min(end(), other.end());
  }

  public boolean contains(View other) {
    return buffer == other.buffer && offset <= other.offset && other.end() <= end();
  }
}
