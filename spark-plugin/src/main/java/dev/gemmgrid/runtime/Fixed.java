package dev.gemmgrid.runtime;

import java.util.List;

/** An operator that the compiler has made, whose operands are matched already. */
record Fixed(Resolved resolved) implements Primitive {
  static Expression of(Resolved resolved) {
    List<Expression> inputs = resolved.work().operands().stream().map(Reference::owner).toList();
    return new Expression(new Fixed(resolved), inputs, resolved.options());
  }

  @Override
  public Resolved resolve(List<Expression> inputs, Options options) {
    return resolved;
  }
}
