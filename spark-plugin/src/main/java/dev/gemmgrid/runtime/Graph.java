package dev.gemmgrid.runtime;

import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The operations that one job computes for its roots, and who uses each. */
final class Graph {
  final List<Node> roots;
  private final boolean whole;
  private final Map<Node, Integer> uses = new HashMap<>();
  private final Map<Node, OperationNode> members = new HashMap<>();
  private final Set<Node> shared = new HashSet<>();
  private Options options;

  /**
   * Takes in all that is not stored and agrees on the job's options.
   *
   * @param whole false to leave out products that other products use, for jobs of their own
   * @param outer the options of a larger job that has been split
   */
  Graph(List<Node> roots, boolean whole, Options outer) {
    this.roots = roots;
    this.whole = whole;
    this.options = new Options(roots.get(0).session);
    Set<Node> seen = new HashSet<>();
    roots.forEach(root -> findShared(root, seen));
    roots.forEach(this::admit);
    this.options = options.over(outer);
  }

  /** The options that the job's operations have in common. */
  Options options() {
    return options;
  }

  /** What computes a node in this job: itself, or its like with better brackets. */
  @Nullable OperationNode member(Node node) {
    return members.get(node);
  }

  /** Where the job's operations fill gaps with zeros. */
  List<String> padding() {
    return members.values().stream()
        .sorted(Comparator.comparingLong(member -> member.number))
        .flatMap(member -> member.padding().stream())
        .toList();
  }

  /** How many operands of the job's operations a node is. */
  int uses(Node node) {
    return uses.getOrDefault(node, 0);
  }

  /** Whether a node is both operands of one product, as in X'X. */
  boolean isSquared(Node node) {
    return members.values().stream()
        .anyMatch(
            member ->
                !(member instanceof CellwiseNode)
                    && member.operands.stream().allMatch(operand -> operand.node() == node));
  }

  private void findShared(Node node, Set<Node> seen) {
    if (!seen.add(node)) {
      shared.add(node);
    } else if (!node.isStored() && node instanceof OperationNode operation) {
      operation.operands.forEach(operand -> findShared(operand.node(), seen));
    }
  }

  private void admit(Node node) {
    if (node.isStored()
        || members.containsKey(node)
        || !(node instanceof OperationNode written)
        || !join(written)) {
      return;
    }
    OperationNode operation =
        written instanceof ProductNode product
            ? product.cheapest(
                inner ->
                    !inner.isStored()
                        && !shared.contains(inner)
                        && !roots.contains(inner)
                        && join((OperationNode) inner))
            : written;
    members.put(node, operation);
    for (Expression operand : operation.operands) {
      uses.merge(operand.node(), 1, Integer::sum);
      boolean mayFuse = operation instanceof CellwiseNode && !shared.contains(operand.node());
      if (whole || (mayFuse && operand == operation.operands.get(0))) {
        admit(operand.node());
      }
    }
  }

  private boolean join(OperationNode operation) {
    Options joined = options.joinedBy(operation.options);
    options = Objects.requireNonNullElse(joined, options);
    return joined != null;
  }
}
