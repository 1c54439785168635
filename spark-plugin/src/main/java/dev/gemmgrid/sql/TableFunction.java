package dev.gemmgrid.sql;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.spark.Failures;
import dev.gemmgrid.spark.compat.CatalystCompat;
import dev.gemmgrid.spark.compat.SparkCompat;
import java.util.Locale;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ExpressionInfo;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.Function1;

/** The functions, with what DESCRIBE FUNCTION says of each. */
enum TableFunction {
  MULTIPLY(
      """
      (TABLE(left), columns, TABLE(right), columns[, options]) - The product of two matrices.
      Options: transpose.left, transpose.right, output, and those of a product."""),
  GRAM(
      """
      (TABLE(matrix), columns[, options]) - X'X, or the covariance or correlation of the columns.
      Options: statistic, transpose, output, and those of a product."""),
  SEARCH(
      """
      (TABLE(queries), columns[, TABLE(corpus), columns], options[, excluding => TABLE(pairs)]) - \
      The best matches of each query, among the other queries if there is no corpus.
      Options: metric, k, within, output, and those of a search."""),
  APPLY(
      """
      (operand, ..., options) - Any operator. An operand is a number, or TABLE(matrix), columns.
      Options: operation, output, and the parameters and options of the operation."""),
  PYTHON("(...) - Internal to the Python package on Spark Connect. It may change in any release.");

  private static final String COLUMNS =
      """
      Columns: 'values', or 'id', 'values', or 'row', 'col', 'value'. In place of 'values', \
      array('x', 'y') names numeric columns. Options are a map('key', 'value', ...).""";

  private final String usage;

  TableFunction(String usage) {
    this.usage = usage;
  }

  ExpressionInfo info() {
    String text = this + usage + (this == PYTHON ? "" : "\n" + COLUMNS);
    return new ExpressionInfo(
        TableFunction.class.getName(), null, toString(), text, "", "", "", "", "", "", "");
  }

  /** It takes an {@code Iterable}, since the {@code Seq} that Spark passes is not one class. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  <A> Function1<A, LogicalPlan> builder() {
    return arguments -> analyze((scala.collection.Iterable<Expression>) arguments);
  }

  private LogicalPlan analyze(scala.collection.Iterable<Expression> arguments) {
    try {
      var call =
          new Analysis(SparkSession.active(), CallArguments.of(SparkCompat.toList(arguments)));
      return switch (this) {
        case MULTIPLY -> call.multiply();
        case GRAM -> call.gram();
        case SEARCH -> call.search();
        case APPLY -> call.apply();
        case PYTHON -> call.python();
      };
    } catch (GemmGridException e) {
      throw Failures.<RuntimeException>undeclared(
          CatalystCompat.analysisError(
              "%s: %s See DESCRIBE FUNCTION %s.".formatted(this, e.getMessage(), this)));
    }
  }

  @Override
  public String toString() {
    return "gemmgrid_" + name().toLowerCase(Locale.ROOT);
  }
}
