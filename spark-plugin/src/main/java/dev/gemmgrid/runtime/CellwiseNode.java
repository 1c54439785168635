package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Activation;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.axis.AxisMatcher;
import dev.gemmgrid.runtime.axis.Overlay;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A multiple, a sum or an activation: one step of a formula, cell by cell. */
class CellwiseNode extends OperationNode {
  /** An operand, and what it is multiplied by. */
  record Term(Reference reference, double factor) {}

  /**
   * The operands, matched.
   *
   * @param other what is added to the main one, or where a backward activation takes its slope
   * @param broadcasts whether that is one row for all rows
   */
  record Terms(Term main, @Nullable Term other, boolean broadcasts) {}

  final Activation activation;
  private final List<Double> factors;
  private @Nullable Terms terms;

  /** From one or two operands, each with its factor. */
  CellwiseNode(
      List<Expression> operands, List<Double> factors, Activation activation, Options options) {
    super(operands, options);
    this.factors = factors;
    this.activation = activation;
  }

  boolean isMultiple() {
    return operands.size() == 1 && activation == Activation.NONE;
  }

  Terms terms() {
    frame();
    return Objects.requireNonNull(terms);
  }

  @Override
  Frame match(ElementType resultType) {
    Frame left = operands.get(0).frame();
    if (operands.size() == 1) {
      Overlay rows = Overlay.of(left.rows());
      Overlay cols = ordered(Overlay.of(left.cols()), left);
      terms = new Terms(term(0, rows.left(), cols.left()), null, false);
      return resultFrame(rows.axis(), cols.axis(), resultType);
    }
    Frame right = operands.get(1).frame();
    try {
      return matchBoth(left, right, resultType);
    } catch (GemmGridException e) {
      throw new GemmGridException(
          "Cannot combine %s with %s, cell by cell. %s"
              .formatted(left.shape(), right.shape(), e.getMessage()),
          e);
    }
  }

  private Frame matchBoth(Frame left, Frame right, ElementType resultType) {
    Boolean lenient = options.allowsUnmatched();
    Overlay cols =
        ordered(Overlay.of(left.cols(), right.cols(), AxisMatcher.Names.COLUMNS, lenient), left);
    notePadding(cols.alignment().padding(AxisMatcher.Names.COLUMNS));
    boolean adds = activation == Activation.NONE;
    if (adds && (right.rows().size() == 1 || left.rows().size() == 1)) {
      int main = right.rows().size() == 1 ? 0 : 1;
      Overlay rows = Overlay.of((main == 0 ? left : right).rows()).withoutGaps();
      Indices onlyRow = (main == 0 ? right : left).rows().all().stored();
      List<Indices> across = List.of(cols.left(), cols.right());
      terms =
          new Terms(
              term(main, rows.left(), across.get(main)),
              term(1 - main, onlyRow, across.get(1 - main)),
              true);
      return resultFrame(rows.axis(), cols.axis(), resultType);
    }
    Overlay rows = Overlay.of(left.rows(), right.rows(), AxisMatcher.Names.ROWS, lenient);
    notePadding(rows.alignment().padding(AxisMatcher.Names.ROWS));
    terms =
        new Terms(term(0, rows.left(), cols.left()), term(1, rows.right(), cols.right()), false);
    return resultFrame(rows.axis(), cols.axis(), resultType);
  }

  /** Stored columns are in order, but stored rows need not be. */
  private static Overlay ordered(Overlay cols, Frame of) {
    return of.transposed() ? cols.inOrder() : cols;
  }

  private Term term(int operand, Indices down, Indices across) {
    String name = operands.size() == 1 ? "the matrix" : operand == 0 ? LEFT : RIGHT;
    return new Term(new Reference(operands.get(operand), down, across, name), factor(operand));
  }

  /** Asked for once the sources are packed. */
  double factor(int operand) {
    return factors.get(operand);
  }

  @Override
  Node withOption(String key, String value) {
    return new CellwiseNode(
        operands,
        factors,
        activation,
        options.with(key, value, "A cell-by-cell operation", Settings.OF_OPERATIONS));
  }
}
