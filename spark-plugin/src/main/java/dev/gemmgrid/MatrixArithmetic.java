package dev.gemmgrid;

import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.operator.Cellwise;
import dev.gemmgrid.scalar.ScalarFunction;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

// Public, since Scala calls a method on the class that declares it.
/** The methods of {@link GridMatrix} that work cell by cell. */
public abstract sealed class MatrixArithmetic permits MatrixReductions {
  MatrixArithmetic() {}

  /** A new matrix from the expressions of this one and some others. */
  abstract GridMatrix combine(Function<List<Expression>, Expression> formula, GridMatrix... others);

  final GridMatrix derive(UnaryOperator<Expression> formula) {
    return combine(all -> formula.apply(all.get(0)));
  }

  /**
   * The sum, with rows and columns matched as in a product. A matrix of one row, one column or one
   * cell meets every row, column or cell of the other, here and in each method that works cell by
   * cell.
   */
  public GridMatrix add(GridMatrix other) {
    return cellwise(ScalarFunction.ADD, other);
  }

  /** Each cell plus a number. Floats with a number stay floats. */
  public GridMatrix add(double number) {
    return cellwise(ScalarFunction.ADD, number);
  }

  /** The difference. */
  public GridMatrix subtract(GridMatrix other) {
    return cellwise(ScalarFunction.SUBTRACT, other);
  }

  /** Each cell less a number. */
  public GridMatrix subtract(double number) {
    return cellwise(ScalarFunction.SUBTRACT, number);
  }

  /** The product of each two cells. {@link GridMatrix#multiply} is the matrix product. */
  public GridMatrix times(GridMatrix other) {
    return cellwise(ScalarFunction.TIMES, other);
  }

  /** Each cell times a number. */
  public GridMatrix times(double number) {
    return cellwise(ScalarFunction.TIMES, number);
  }

  /** The quotient of each two cells. */
  public GridMatrix divide(GridMatrix other) {
    return cellwise(ScalarFunction.DIVIDE, other);
  }

  /** Each cell over a number. */
  public GridMatrix divide(double number) {
    return cellwise(ScalarFunction.DIVIDE, number);
  }

  /** Each cell to the power of the other's. */
  public GridMatrix pow(GridMatrix other) {
    return cellwise(ScalarFunction.POW, other);
  }

  /** Each cell to a power. */
  public GridMatrix pow(double number) {
    return cellwise(ScalarFunction.POW, number);
  }

  /** The smaller of each two cells, or NaN if either is. */
  public GridMatrix minimum(GridMatrix other) {
    return cellwise(ScalarFunction.MINIMUM, other);
  }

  /** The smaller of each cell and a number. */
  public GridMatrix minimum(double number) {
    return cellwise(ScalarFunction.MINIMUM, number);
  }

  /** The larger of each two cells, or NaN if either is. */
  public GridMatrix maximum(GridMatrix other) {
    return cellwise(ScalarFunction.MAXIMUM, other);
  }

  /** The larger of each cell and a number. */
  public GridMatrix maximum(double number) {
    return cellwise(ScalarFunction.MAXIMUM, number);
  }

  /** 1 where a cell is less than the other's, and 0 elsewhere. */
  public GridMatrix lt(GridMatrix other) {
    return cellwise(ScalarFunction.LT, other);
  }

  /** 1 where a cell is less than a number, and 0 elsewhere. */
  public GridMatrix lt(double number) {
    return cellwise(ScalarFunction.LT, number);
  }

  /** 1 where a cell is at most the other's, and 0 elsewhere. */
  public GridMatrix le(GridMatrix other) {
    return cellwise(ScalarFunction.LE, other);
  }

  /** 1 where a cell is at most a number, and 0 elsewhere. */
  public GridMatrix le(double number) {
    return cellwise(ScalarFunction.LE, number);
  }

  /** 1 where a cell is greater than the other's, and 0 elsewhere. */
  public GridMatrix gt(GridMatrix other) {
    return cellwise(ScalarFunction.GT, other);
  }

  /** 1 where a cell is greater than a number, and 0 elsewhere. */
  public GridMatrix gt(double number) {
    return cellwise(ScalarFunction.GT, number);
  }

  /** 1 where a cell is at least the other's, and 0 elsewhere. */
  public GridMatrix ge(GridMatrix other) {
    return cellwise(ScalarFunction.GE, other);
  }

  /** 1 where a cell is at least a number, and 0 elsewhere. */
  public GridMatrix ge(double number) {
    return cellwise(ScalarFunction.GE, number);
  }

  /** 1 where a cell equals the other's, and 0 elsewhere. */
  public GridMatrix eq(GridMatrix other) {
    return cellwise(ScalarFunction.EQ, other);
  }

  /** 1 where a cell equals a number, and 0 elsewhere. */
  public GridMatrix eq(double number) {
    return cellwise(ScalarFunction.EQ, number);
  }

  /** 1 where a cell differs from the other's, and 0 elsewhere. */
  public GridMatrix ne(GridMatrix other) {
    return cellwise(ScalarFunction.NE, other);
  }

  /** 1 where a cell differs from a number, and 0 elsewhere. */
  public GridMatrix ne(double number) {
    return cellwise(ScalarFunction.NE, number);
  }

  /** The same as {@link #times(double)}. */
  public GridMatrix scale(double factor) {
    return times(factor);
  }

  /**
   * The cells of {@code then} where this matrix is not zero, and elsewhere those of {@code
   * otherwise}.
   */
  public GridMatrix where(GridMatrix then, GridMatrix otherwise) {
    return cellwise(ScalarFunction.WHERE, then, otherwise);
  }

  /** As {@link #where(GridMatrix, GridMatrix)}, with a number where this matrix is zero. */
  public GridMatrix where(GridMatrix then, double otherwise) {
    return combine(
        x -> Cellwise.of(ScalarFunction.WHERE, x.get(0), x.get(1), x.get(0).number(otherwise)),
        then);
  }

  /** As {@link #where(GridMatrix, GridMatrix)}, with a number where this matrix is not zero. */
  public GridMatrix where(double then, GridMatrix otherwise) {
    return combine(
        x -> Cellwise.of(ScalarFunction.WHERE, x.get(0), x.get(0).number(then), x.get(1)),
        otherwise);
  }

  /** As {@link #where(GridMatrix, GridMatrix)}, with two numbers. The result is of doubles. */
  public GridMatrix where(double then, double otherwise) {
    return cellwise(ScalarFunction.WHERE, then, otherwise);
  }

  /** Each cell, raised to at least {@code low} and then lowered to at most {@code high}. */
  public GridMatrix clip(double low, double high) {
    return cellwise(ScalarFunction.CLIP, low, high);
  }

  /** As {@link #clip(double, double)}, with bounds for each cell, row or column. */
  public GridMatrix clip(GridMatrix low, GridMatrix high) {
    return cellwise(ScalarFunction.CLIP, low, high);
  }

  /** The magnitude of each cell. */
  public GridMatrix abs() {
    return cellwise(ScalarFunction.ABS);
  }

  /** The sign of each cell, as -1, 0 or 1. NaN stays NaN. */
  public GridMatrix sign() {
    return cellwise(ScalarFunction.SIGN);
  }

  /** Each cell, rounded down to a whole number. */
  public GridMatrix floor() {
    return cellwise(ScalarFunction.FLOOR);
  }

  /** The square root of each cell. */
  public GridMatrix sqrt() {
    return cellwise(ScalarFunction.SQRT);
  }

  /** The exponential of each cell. */
  public GridMatrix exp() {
    return cellwise(ScalarFunction.EXP);
  }

  /** The exponential of each cell less 1, with all its digits near 0. */
  public GridMatrix expm1() {
    return cellwise(ScalarFunction.EXPM1);
  }

  /** The natural logarithm of each cell. */
  public GridMatrix log() {
    return cellwise(ScalarFunction.LOG);
  }

  /** The natural logarithm of 1 plus each cell, with all its digits near 0. */
  public GridMatrix log1p() {
    return cellwise(ScalarFunction.LOG1P);
  }

  /** The hyperbolic tangent of each cell. */
  public GridMatrix tanh() {
    return cellwise(ScalarFunction.TANH);
  }

  /** The logistic function of each cell, {@code 1 / (1 + exp(-x))}. */
  public GridMatrix sigmoid() {
    return cellwise(ScalarFunction.SIGMOID);
  }

  /** 1 where a cell is NaN, and 0 elsewhere. */
  public GridMatrix isNaN() {
    return cellwise(ScalarFunction.IS_NAN);
  }

  /** Each cell, or zero where it is negative. */
  public GridMatrix relu() {
    return cellwise(ScalarFunction.RELU);
  }

  /** The GELU of each cell, in its tanh form. */
  public GridMatrix gelu() {
    return cellwise(ScalarFunction.GELU);
  }

  /** With this as the gradient of {@code preActivation.relu()}, that of {@code preActivation}. */
  public GridMatrix reluBackward(GridMatrix preActivation) {
    return cellwise(ScalarFunction.RELU_BACKWARD, preActivation);
  }

  /** With this as the gradient of {@code preActivation.gelu()}, that of {@code preActivation}. */
  public GridMatrix geluBackward(GridMatrix preActivation) {
    return cellwise(ScalarFunction.GELU_BACKWARD, preActivation);
  }

  /**
   * The cells as {@code "float"} or {@code "double"}. What is too large for a float becomes
   * infinite.
   */
  public GridMatrix cast(String type) {
    return derive(x -> Cellwise.cast(x, type));
  }

  private GridMatrix cellwise(ScalarFunction function, GridMatrix... others) {
    return combine(all -> Cellwise.of(function, all.toArray(Expression[]::new)), others);
  }

  private GridMatrix cellwise(ScalarFunction function, double number) {
    return derive(x -> Cellwise.of(function, x, x.number(number)));
  }

  private GridMatrix cellwise(ScalarFunction function, double first, double second) {
    return derive(x -> Cellwise.of(function, x, x.number(first), x.number(second)));
  }
}
