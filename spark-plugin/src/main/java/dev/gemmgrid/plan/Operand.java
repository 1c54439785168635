package dev.gemmgrid.plan;

import dev.gemmgrid.program.Indices;
import java.io.Serializable;

/**
 * A matrix as an operation sees it: some of its rows and columns, in some order, with zeros for
 * {@link Indices#NONE}, and then perhaps transposed.
 *
 * @param name what errors call it
 */
public record Operand(JobMatrix matrix, Indices rows, Indices cols, boolean transposed, String name)
    implements Serializable {

  public static Operand whole(JobMatrix matrix, boolean transposed, String name) {
    return new Operand(
        matrix, Indices.range(0, matrix.rows()), Indices.range(0, matrix.cols()), transposed, name);
  }

  /** Its rows, after the transposition. */
  public long height() {
    return (transposed ? cols : rows).size();
  }

  public long width() {
    return (transposed ? rows : cols).size();
  }

  public boolean isTransposeOf(Operand other) {
    return matrix.id() == other.matrix.id()
        && transposed != other.transposed
        && rows.equals(other.rows)
        && cols.equals(other.cols);
  }
}
