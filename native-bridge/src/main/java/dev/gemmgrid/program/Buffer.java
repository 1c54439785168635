package dev.gemmgrid.program;

import org.jspecify.annotations.Nullable;

/**
 * Device memory that a program uses. It is as large as the views taken of it need, so algorithms
 * never compute sizes. Equal only to itself.
 */
public final class Buffer {
  private final String name;
  private final ElementType type;
  private final @Nullable Retained retained;
  private long cells;

  /** A buffer that the device allocates for one program. */
  public Buffer(String name, ElementType type) {
    this(name, type, null);
  }

  private Buffer(String name, ElementType type, @Nullable Retained retained) {
    this.name = name;
    this.type = type;
    this.retained = retained;
  }

  /** A buffer over memory that is there before the program, and stays. */
  public static Buffer over(Retained retained, String name, ElementType type) {
    return new Buffer(name, type, retained);
  }

  public @Nullable Retained retained() {
    return retained;
  }

  /** A dense row-major matrix that starts {@code offset} cells into this buffer. */
  public View view(long offset, long rows, long cols) {
    cells = Math.max(cells, offset + Math.multiplyExact(rows, cols));
    return new View(this, offset, rows, cols);
  }

  public ElementType type() {
    return type;
  }

  public long cells() {
    return cells;
  }

  public long bytes() {
    return cells * type.bytes();
  }

  @Override
  public String toString() {
    return name;
  }
}
