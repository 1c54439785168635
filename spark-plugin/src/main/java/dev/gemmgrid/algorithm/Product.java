package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.ElementType;
import java.io.Serializable;

/** C = op(A) op(B), where op(A) is m by k and op(B) is k by n, computed in {@code type}. */
public record Product(long m, long n, long k, ElementType type, Operand a, Operand b)
    implements Serializable {
  /**
   * A factor as it is stored.
   *
   * @param matrix its number in uploads
   * @param transposed whether its stored rows are the columns of the factor
   */
  public record Operand(int matrix, boolean transposed, Holders holders) implements Serializable {}
}
