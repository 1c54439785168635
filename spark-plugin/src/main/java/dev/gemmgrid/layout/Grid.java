package dev.gemmgrid.layout;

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

  public int rowOf(int rank) {
    return byColumns ? rank % rows : rank / cols;
  }

  public int colOf(int rank) {
    return byColumns ? rank / rows : rank % cols;
  }

  private int rankAt(int row, int col) {
    return byColumns ? col * rows + row : row * cols + col;
  }

  public Group rowGroup(int rank) {
    return new Group(rankAt(rowOf(rank), 0), byColumns ? rows : 1, cols);
  }

  public Group colGroup(int rank) {
    return new Group(rankAt(0, colOf(rank)), byColumns ? 1 : cols, rows);
  }

  public IntStream ranksByColumn() {
    return IntStream.range(0, size()).map(turn -> rankAt(turn % rows, turn / rows));
  }

  @Override
  public String toString() {
    return Sizes.shape(rows, cols);
  }
}
