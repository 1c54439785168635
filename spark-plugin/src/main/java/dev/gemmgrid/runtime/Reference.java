package dev.gemmgrid.runtime;

import dev.gemmgrid.algorithm.Matrix;
import dev.gemmgrid.algorithm.Operand;
import dev.gemmgrid.program.Indices;

/**
 * An operand, before its matrix has a place in a job.
 *
 * @param down for each of its rows, the stored row or column of the expression's
 * @param across the same for its columns
 * @param name what errors call it
 */
record Reference(Expression expression, Indices down, Indices across, String name) {
  Node node() {
    return expression.node();
  }

  Operand in(Matrix matrix) {
    return expression.frame().transposed()
        ? new Operand(matrix, across, down, true, name)
        : new Operand(matrix, down, across, false, name);
  }

  /** What another reference takes of a matrix that is stored as this operand is. */
  Reference select(Reference outer) {
    return new Reference(
        expression, down.select(outer.down), across.select(outer.across), outer.name);
  }

  /** Whether it is its node's matrix exactly as that is stored. */
  boolean isAsStored() {
    Frame frame = expression.frame();
    return !frame.transposed()
        && down.equals(Indices.range(0, frame.storedRows()))
        && across.equals(Indices.range(0, frame.storedCols()));
  }
}
