package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.algorithm.Arithmetic;
import dev.gemmgrid.algorithm.Precision;
import dev.gemmgrid.program.ElementType;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A product. */
final class ProductNode extends OperationNode {
  private @Nullable Pairing pairing;
  private @Nullable ProductNode cheapest;

  ProductNode(Expression left, Expression right, Options options) {
    super(List.of(left, right), options);
  }

  @Override
  Frame match(ElementType resultType) {
    Pairing matched = Pairing.of(operands.get(0), operands.get(1), options.allowsUnmatched());
    pairing = matched;
    notePadding(matched.padding());
    return resultFrame(matched.rows(), matched.cols(), resultType);
  }

  Pairing pairing() {
    frame();
    return Objects.requireNonNull(pairing);
  }

  /** Itself, or its like with better brackets. Settled once, since its parts may get computed. */
  synchronized ProductNode cheapest(Predicate<Node> mayDissolve) {
    if (cheapest == null) {
      cheapest = Chains.cheapest(this, mayDissolve);
    }
    return cheapest;
  }

  Arithmetic arithmetic() {
    Precision precision = options.get(Settings.PRECISION).orElse(Precision.of(operandType()));
    for (Setting<?> scale : List.of(Settings.LEFT_SCALE, Settings.RIGHT_SCALE)) {
      if (!precision.isScaled() && options.given().containsKey(scale.key())) {
        throw new GemmGridException(
            "The option %s is for the 8-bit precisions, not for %s."
                .formatted(scale.key(), precision));
      }
    }
    return new Arithmetic(
        precision,
        options.get(Settings.LEFT_SCALE).orElse(null),
        options.get(Settings.RIGHT_SCALE).orElse(null),
        options.get(Settings.REDUCE_TYPE).orElse(null));
  }

  @Override
  Node withOption(String key, String value) {
    return new ProductNode(
        operands.get(0),
        operands.get(1),
        options.with(key, value, "A product", Settings.OF_PRODUCTS));
  }
}
