package dev.gemmgrid.expr;

import dev.gemmgrid.config.Options;
import dev.gemmgrid.config.Setting;
import dev.gemmgrid.config.Settings;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * An operator that is written in terms of others, once its inputs' shapes and types are known. Its
 * options are those of the last of them.
 */
public record Composition(String title, List<Setting<?>> options, Body body) implements Operator {
  /** From inputs whose schemas are known. */
  public interface Body {
    Expression expand(List<Expression> inputs, Options options);
  }

  public static Expression of(Expression input, UnaryOperator<Expression> body) {
    return of(List.of(input), inputs -> body.apply(inputs.get(0)));
  }

  public static Expression of(
      List<Expression> inputs, Function<List<Expression>, Expression> body) {
    var operator =
        new Composition(
            "This operation", Settings.OF_OPERATIONS, (known, options) -> body.apply(known));
    return Expression.of(operator, inputs.toArray(Expression[]::new));
  }
}
