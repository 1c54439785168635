package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Group;
import java.io.Serializable;
import java.util.stream.IntStream;

/** Ranks in rows and columns, numbered row by row. */
public record Grid(int rows, int cols) implements Serializable {
  public int size() {
    return rows * cols;
  }

  int rowOf(int rank) {
    return rank / cols;
  }

  int colOf(int rank) {
    return rank % cols;
  }

  Group rowGroup(int rank) {
    return new Group(rowOf(rank) * cols, 1, cols);
  }

  Group colGroup(int rank) {
    return new Group(colOf(rank), cols, rows);
  }

  IntStream ranksByColumn() {
    return IntStream.range(0, size()).map(turn -> turn % rows * cols + turn / rows);
  }

  @Override
  public String toString() {
    return Sizes.shape(rows, cols);
  }
}
