package dev.gemmgrid.scalar;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/**
 * What becomes of one cell. Its nodes are listed after their arguments and may be shared, so
 * nothing needs to walk it by recursion.
 *
 * @param outputs the numbers of the nodes that are its results; any node may be one
 */
public record ScalarTree(List<Node> nodes, List<Integer> outputs) implements Serializable {
  public static final ScalarTree IDENTITY = new ScalarTree(List.of(new Input(0)), List.of(0));

  /** A value. */
  public sealed interface Node extends Serializable {}

  /** The cell of the step's input with this number, in that input's type. */
  public record Input(int number) implements Node {}

  /** A double. A kernel takes it as an argument, so other numbers need no other kernel. */
  public record Constant(double value) implements Node {}

  /** Its arguments, which are earlier nodes, are converted to its type, and its value has it. */
  public record Call(ScalarFunction function, List<Integer> arguments, Real type) implements Node {}

  /** Adds nodes, and gives their numbers. */
  public static final class Builder {
    private final List<Node> nodes = new ArrayList<>();

    public int input(int number) {
      return add(new Input(number));
    }

    public int constant(double value) {
      return add(new Constant(value));
    }

    public int call(ScalarFunction function, Real type, Integer... arguments) {
      return add(new Call(function, List.of(arguments), type));
    }

    public ScalarTree build(List<Integer> outputs) {
      return new ScalarTree(List.copyOf(nodes), List.copyOf(outputs));
    }

    public int add(Node node) {
      nodes.add(node);
      return nodes.size() - 1;
    }
  }
}
