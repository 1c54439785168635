package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.ElementType;
import java.io.Serializable;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A formula applied to the product of an m by k and a k by n operand or, without {@code b}, to the
 * first alone.
 *
 * @param preActivation a second result: the formula without its activation
 * @param ranking if not null, the operation is a search, and has no formula
 */
public record Operation(
    Operand a,
    @Nullable Operand b,
    Arithmetic arithmetic,
    Formula formula,
    Matrix result,
    @Nullable Matrix preActivation,
    @Nullable Ranking ranking)
    implements Serializable {

  public Operation(
      Operand a,
      @Nullable Operand b,
      Arithmetic arithmetic,
      Formula formula,
      Matrix result,
      @Nullable Matrix preActivation) {
    this(a, b, arithmetic, formula, result, preActivation, null);
  }

  public long m() {
    return a.height();
  }

  public long n() {
    return (b != null ? b : a).width();
  }

  public long k() {
    return b != null ? a.width() : 0;
  }

  public boolean isProduct() {
    return b != null;
  }

  public Precision precision() {
    return arithmetic.precision();
  }

  public Stream<Operand> operands() {
    return Stream.concat(Stream.of(a, b).filter(Objects::nonNull), formula.operands());
  }

  public Stream<Matrix> results() {
    return Stream.of(result, preActivation).filter(Objects::nonNull);
  }

  /** All that it reads or writes. */
  public Stream<Matrix> matrices() {
    return Stream.concat(operands().map(Operand::matrix), results());
  }

  /** The right operand of a product. */
  Operand right() {
    return Objects.requireNonNull(b);
  }

  ElementType sums() {
    return precision().sums();
  }

  /** Whether it is X'X or XX' in arithmetic that treats both operands alike. */
  boolean isSymmetric() {
    return b != null
        && a.isTransposeOf(b)
        && !precision().isScaled()
        && arithmetic.compression() == null;
  }

  public String describe() {
    String shape = Sizes.shape(a.height(), a.width());
    String sums = " in " + precision();
    if (ranking != null) {
      return "search %s against %d rows, for the best %d by %s"
          .formatted(
              shape, n(), ranking.capacity(), ranking.score().name().toLowerCase(Locale.ROOT));
    } else if (b == null) {
      return "compute " + formula.describe("A") + " on " + shape + sums;
    }
    String product = "multiply " + shape + " by " + Sizes.shape(k(), n()) + sums;
    return formula.equals(Formula.IDENTITY)
        ? product
        : product + ", fused as " + formula.describe("A B");
  }
}
