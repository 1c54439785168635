package dev.gemmgrid.expr;

import dev.gemmgrid.config.Options;
import java.util.List;

/** An operator that the compiler has made, whose operands are matched already. */
public record FixedOperator(Resolved resolved) implements Primitive {
  public static Expression of(Resolved resolved) {
    List<Expression> inputs = resolved.work().operands().stream().map(Reference::owner).toList();
    return new Expression(new FixedOperator(resolved), inputs, resolved.options());
  }

  @Override
  public Resolved resolve(List<Expression> inputs, Options options) {
    return resolved;
  }
}
