package dev.gemmgrid.expr.axis;

import dev.gemmgrid.program.Indices;
import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Two matched axes: for each id of either, the stored column or row of the left and the right
 * operand, or {@link Indices#NONE} where that side has zeros.
 */
public record Alignment(Indices left, Indices right) implements Serializable {
  static Alignment identity(long size) {
    return new Alignment(Indices.range(0, size), Indices.range(0, size));
  }

  public long size() {
    return left.size();
  }

  /** A line for each side that is padded with zeros. */
  public List<String> padding(AxisNames names) {
    return Stream.concat(padding(left, names.left()), padding(right, names.right())).toList();
  }

  private static Stream<String> padding(Indices side, String owner) {
    long zeros =
        IntStream.range(0, side.runs())
            .filter(run -> side.first(run) == Indices.NONE)
            .mapToLong(side::length)
            .sum();
    return zeros == 0
        ? Stream.empty()
        : Stream.of("%s lack %d of %d, which count as zeros".formatted(owner, zeros, side.size()));
  }
}
