package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Activation;
import java.io.Serializable;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What follows a product or a plain operand X: activation(alpha X + addend + bias).
 *
 * @param bias one row, which is added to every row
 * @param preActivation where a backward activation takes its slope
 */
public record Formula(
    double alpha,
    @Nullable Term addend,
    @Nullable Term bias,
    Activation activation,
    @Nullable Operand preActivation)
    implements Serializable {

  public static final Formula IDENTITY = new Formula(1, null, null, Activation.NONE, null);

  /** A multiple of an operand. */
  public record Term(double factor, Operand operand) implements Serializable {}

  /** Whether anything can still be scaled or added. */
  public boolean isLinear() {
    return activation == Activation.NONE;
  }

  public Formula times(double factor) {
    return new Formula(
        alpha * factor, times(addend, factor), times(bias, factor), activation, preActivation);
  }

  private static @Nullable Term times(@Nullable Term term, double factor) {
    return term == null ? null : new Term(term.factor * factor, term.operand);
  }

  public Formula withAddend(Term term) {
    return new Formula(alpha, term, bias, activation, preActivation);
  }

  public Formula withBias(Term term) {
    return new Formula(alpha, addend, term, activation, preActivation);
  }

  public Formula then(Activation last, @Nullable Operand at) {
    return new Formula(alpha, addend, bias, last, at);
  }

  /** Its operands that have the result's shape. */
  Stream<Operand> fullOperands() {
    return Stream.of(addend == null ? null : addend.operand, preActivation)
        .filter(Objects::nonNull);
  }

  Stream<Operand> operands() {
    return Stream.concat(fullOperands(), Stream.ofNullable(bias).map(Term::operand));
  }

  boolean keepsZeros() {
    return Double.isFinite(alpha) && operands().findAny().isEmpty();
  }

  /** The formula in words, around a name for X. */
  String describe(String core) {
    String sum =
        (alpha == 1 ? "" : alpha + " ") + core + describe(addend, "C") + describe(bias, "bias");
    return isLinear() ? sum : activation + "(" + sum + ")";
  }

  private static String describe(@Nullable Term term, String name) {
    if (term == null) {
      return "";
    }
    double size = Math.abs(term.factor);
    return (term.factor < 0 ? " - " : " + ") + (size == 1 ? "" : size + " ") + name;
  }
}
