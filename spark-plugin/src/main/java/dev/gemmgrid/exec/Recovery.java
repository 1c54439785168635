package dev.gemmgrid.exec;

import dev.gemmgrid.cluster.RankStage;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.GraphWalk;
import dev.gemmgrid.spark.Failures;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * Mends what Spark cannot: a result of more ranks than are left. Spark can only rerun a stage as it
 * was, so such a result is forgotten, and planned anew by the action that needs it.
 */
public final class Recovery {
  private static final int MOST_REPEATS = 2;

  private Recovery() {}

  /** Runs an action on some matrices, and again if it loses a result that it reads. */
  public static <T> T run(List<Expression> matrices, Supplier<T> action) {
    forgetStranded(matrices);
    for (int repeats = 0; ; repeats++) {
      try {
        return action.get();
      } catch (Exception failure) { // Scala throws checked exceptions undeclared.
        if (repeats == MOST_REPEATS
            || Failures.isCancellation(failure)
            || !(forgetStranded(matrices) || RankStage.lackedRanks(failure))) {
          throw failure;
        }
      }
    }
  }

  /**
   * Forgets such results, of these matrices and of those that they need. Says whether there were
   * any.
   */
  static boolean forgetStranded(List<Expression> matrices) {
    List<Node> forgotten = new ArrayList<>();
    GraphWalk.afterInputs(
        matrices.stream().map(Nodes::of).toList(),
        node -> {
          if (node instanceof OperationNode operation && operation.forgetIfStranded()) {
            forgotten.add(node);
          }
          return node.isStored() ? List.of() : needed((OperationNode) node);
        },
        node -> {});
    forgotten.forEach(Lease::review);
    return !forgotten.isEmpty();
  }

  private static List<Node> needed(OperationNode node) {
    return node.expression.hasSchema()
        ? node.resolved().work().operands().stream()
            .map(operand -> Nodes.of(operand.owner()))
            .toList()
        : Nodes.inputs(node);
  }
}
