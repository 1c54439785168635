package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Group;
import java.io.Serializable;
import java.util.stream.IntStream;

/**
 * Ranks in rows and columns.
 *
 * @param byColumns whether a column's ranks are adjacent, and so share a host, and not a row's
 */
public record Grid(int rows, int cols, boolean byColumns) implements Serializable {
  public Grid(int rows, int cols) {
    this(rows, cols, false);
  }

  public int size() {
    return rows * cols;
  }

  int rowOf(int rank) {
    return byColumns ? rank % rows : rank / cols;
  }

  int colOf(int rank) {
    return byColumns ? rank / rows : rank % cols;
  }

  private int rankAt(int row, int col) {
    return byColumns ? col * rows + row : row * cols + col;
  }

  Group rowGroup(int rank) {
    return new Group(rankAt(rowOf(rank), 0), byColumns ? rows : 1, cols);
  }

  Group colGroup(int rank) {
    return new Group(rankAt(0, colOf(rank)), byColumns ? 1 : cols, rows);
  }

  IntStream ranksByColumn() {
    return IntStream.range(0, size()).map(turn -> rankAt(turn % rows, turn / rows));
  }

  @Override
  public String toString() {
    return Sizes.shape(rows, cols);
  }
}
