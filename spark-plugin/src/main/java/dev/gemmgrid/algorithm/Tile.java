package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.View;

/** Some rows and columns of a matrix. */
record Tile(Indices rows, Indices cols) {
  static final Tile NOTHING = new Tile(Indices.EMPTY, Indices.EMPTY);

  boolean isEmpty() {
    return rows.isEmpty() || cols.isEmpty();
  }

  /** This tile of a factor, in terms of the factor's stored rows and columns. */
  Tile storedIn(Operand operand) {
    return operand.transposed() ? new Tile(/* rows= */ cols, /* cols= */ rows) : this;
  }

  static Tile all(View view) {
    return new Tile(Indices.range(0, view.rows()), Indices.range(0, view.cols()));
  }

  View viewIn(Buffer buffer) {
    return buffer.view(0, rows.size(), cols.size());
  }
}
