package dev.gemmgrid.exec;

import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.source.Source;
import java.util.List;

/** Finds the node of an expression. */
final class Nodes {
  private Nodes() {}

  static Node of(Expression matrix) {
    return matrix.owner().state(Node.class, Nodes::make);
  }

  /** Those of the matrices that it is written in terms of. */
  static List<Node> inputs(Node node) {
    return node.expression.inputs().stream()
        .filter(input -> !input.isNumber())
        .map(Nodes::of)
        .toList();
  }

  private static Node make(Expression owner) {
    return owner.operator() instanceof Source source
        ? new SourceNode(owner, source)
        : new OperationNode(owner);
  }
}
