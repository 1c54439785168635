package dev.gemmgrid.runtime;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Brackets a chain of products in the order that takes the fewest operations. */
final class Chains {
  /** The search is cubic in the length. */
  private static final int LONGEST_CHAIN = 64;

  /** The user's order is kept unless another saves more than this share. */
  private static final double WORTHWHILE = 0.1;

  private final ProductNode root;
  private final Predicate<Node> mayDissolve;
  private final List<Expression> factors = new ArrayList<>();
  private double written;

  private Chains(ProductNode root, Predicate<Node> mayDissolve) {
    this.root = root;
    this.mayDissolve = mayDissolve;
  }

  /**
   * The product itself, or another with the same result.
   *
   * @param mayDissolve whether nothing else needs an inner product
   */
  static ProductNode cheapest(ProductNode product, Predicate<Node> mayDissolve) {
    return new Chains(product, mayDissolve).cheapest();
  }

  private ProductNode cheapest() {
    collect(root);
    // Scales belong to particular operands, and a product of two floats would round a chain of
    // doubles.
    if (factors.size() < 3
        || factors.size() > LONGEST_CHAIN
        || root.options.get(Settings.LEFT_SCALE).isPresent()
        || root.options.get(Settings.RIGHT_SCALE).isPresent()
        || factors.stream().map(factor -> factor.frame().type()).distinct().count() > 1) {
      return root;
    }
    int count = factors.size();
    double[][] cost = new double[count][count];
    int[][] split = new int[count][count];
    for (int length = 2; length <= count; length++) {
      for (int first = 0, last = length - 1; last < count; first++, last++) {
        cost[first][last] = Double.POSITIVE_INFINITY;
        for (int middle = first; middle < last; middle++) {
          double own = flops(factors.get(first), factors.get(middle), factors.get(last));
          double all = cost[first][middle] + cost[middle + 1][last] + own;
          if (all < cost[first][last]) {
            cost[first][last] = all;
            split[first][last] = middle;
          }
        }
      }
    }
    if (cost[0][count - 1] >= (1 - WORTHWHILE) * written) {
      return root;
    }
    var other = (ProductNode) bracket(split, 0, count - 1).node();
    boolean sameCells =
        other.frame().storedRows() == root.frame().storedRows()
            && other.frame().storedCols() == root.frame().storedCols();
    return sameCells ? other : root;
  }

  private void collect(ProductNode product) {
    Expression left = product.operands.get(0);
    written += flops(left, left, product.operands.get(1));
    for (Expression operand : product.operands) {
      if (operand.isPlain()
          && operand.node() instanceof ProductNode inner
          && mayDissolve.test(inner)
          && inner.options.multipliesLike(root.options)
          && factors.size() <= LONGEST_CHAIN) {
        collect(inner);
      } else {
        factors.add(operand);
      }
    }
  }

  /** Of the product with the rows of {@code first}, summed over the columns of {@code middle}. */
  private static double flops(Expression first, Expression middle, Expression last) {
    return (double) first.frame().rows().labels().size()
        * middle.frame().cols().labels().size()
        * last.frame().cols().labels().size();
  }

  private Expression bracket(int[][] split, int first, int last) {
    if (first == last) {
      return factors.get(first);
    }
    int middle = split[first][last];
    return new Expression(
        new ProductNode(
            bracket(split, first, middle), bracket(split, middle + 1, last), root.options));
  }
}
