package dev.gemmgrid.runtime.axis;

import dev.gemmgrid.program.Indices;
import java.io.Serializable;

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
}
