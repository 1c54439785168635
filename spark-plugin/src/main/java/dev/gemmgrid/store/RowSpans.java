package dev.gemmgrid.store;

import dev.gemmgrid.program.Indices;

/**
 * Cuts a stretch of a tile's cells into a first partial row, whole rows, and a last partial row.
 */
final class RowSpans {
  /** Takes some of the tile's rows, the same columns of each, that start {@code cell} cells in. */
  interface Visitor {
    void visit(long firstRow, long rows, Indices cols, long cell);
  }

  private RowSpans() {}

  static void forEach(Indices cols, long firstCell, long cells, Visitor visitor) {
    long width = cols.size();
    for (long done = 0; done < cells; ) {
      long col = (firstCell + done) % width;
      long rows = col == 0 ? Math.max(1, (cells - done) / width) : 1;
      Indices part = cols.slice(col, col + cells - done);
      visitor.visit((firstCell + done) / width, rows, part, done);
      done += rows * part.size();
    }
  }

  /** Whether these are all the columns of a matrix, in order, so that rows copy in bulk. */
  static boolean areAll(Indices cols, int width) {
    return cols.runs() == 1 && cols.first(0) == 0 && cols.size() == width;
  }
}
