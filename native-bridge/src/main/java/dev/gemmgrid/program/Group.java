package dev.gemmgrid.program;

import java.io.Serializable;
import java.util.stream.IntStream;

/** The ranks of a collective: {@code size} of them, {@code stride} apart, from {@code first}. */
public record Group(int first, int stride, int size) implements Serializable {
  public static Group everyone(int ranks) {
    return new Group(0, 1, ranks);
  }

  /** The rank of this group's member number {@code index}. */
  public int rank(int index) {
    return first + index * stride;
  }

  public int indexOf(int rank) {
    return (rank - first) / stride;
  }

  public IntStream ranks() {
    return IntStream.range(0, size).map(this::rank);
  }
}
