package dev.gemmgrid.compile;

import dev.gemmgrid.expr.DeviceWork;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.Reference;
import dev.gemmgrid.scalar.ScalarFunction;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Which cell-wise expressions of a graph are worth computing where they are read. */
final class Fusibility {
  /** About what a device computes in the time that it takes to read a cell. */
  private static final int MOST_CHEAP_CALLS = 16;

  /**
   * A formula that costs no more to compute again than to read.
   *
   * @param source the one large matrix that it reads, if any
   */
  private record Cheap(int calls, @Nullable Expression source) {}

  private final Graph graph;
  private final Map<Expression, Cheap> cheap = new HashMap<>();
  private final Set<Expression> afterProducts = new HashSet<>();

  Fusibility(Graph graph) {
    this.graph = graph;
    for (Expression matrix : graph.order()) {
      if (graph.work(matrix) instanceof DeviceWork.Cells cells) {
        List<Reference> large = cells.operands().stream().filter(Reference::isFull).toList();
        if (large.stream().anyMatch(this::endsProduct)) {
          afterProducts.add(matrix);
        }
        Cheap cost = costOf(cells, large);
        if (cost != null) {
          cheap.put(matrix, cost);
        }
      }
    }
  }

  /** Whether each of its readers may compute it for itself, so that it is never stored. */
  boolean isCheap(Expression matrix) {
    return cheap.containsKey(matrix);
  }

  /** Whether it can be the epilogue of a product. */
  boolean followsProduct(Expression matrix) {
    return afterProducts.contains(matrix);
  }

  private boolean endsProduct(Reference operand) {
    Expression owner = operand.owner();
    return graph.uses(owner) == 1
        && (graph.work(owner) instanceof DeviceWork.Product || followsProduct(owner));
  }

  private @Nullable Cheap costOf(DeviceWork.Cells cells, List<Reference> large) {
    int calls = cells.function() == ScalarFunction.CAST ? 0 : 1;
    Expression source = null;
    for (Reference operand : large.stream().distinct().toList()) {
      Expression owner = operand.owner();
      Cheap inner = operand.isPadded() ? null : cheap.get(owner);
      Expression read = inner != null ? inner.source : owner;
      // What only this formula uses had better be fused with it, and the whole be stored.
      boolean isOwn =
          inner == null
              && graph.uses(owner) == 1
              && (graph.work(owner) instanceof DeviceWork.Cells
                  || graph.work(owner) instanceof DeviceWork.Product);
      if (isOwn || (source != null && read != null && !source.equals(read))) {
        return null;
      }
      source = read != null ? read : source;
      calls += inner == null ? 0 : Math.max(1, inner.calls);
    }
    return calls <= MOST_CHEAP_CALLS ? new Cheap(calls, source) : null;
  }
}
