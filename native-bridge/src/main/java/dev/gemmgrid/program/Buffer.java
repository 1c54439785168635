package dev.gemmgrid.program;

/**
 * Device memory that a program uses. It is as large as the views taken of it need, so algorithms
 * never compute sizes. Equal only to itself.
 */
public final class Buffer {
  private final String name;
  private final ElementType type;
  private long cells;

  public Buffer(String name, ElementType type) {
    this.name = name;
    this.type = type;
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
