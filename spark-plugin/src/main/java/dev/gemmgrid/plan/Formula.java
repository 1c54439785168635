package dev.gemmgrid.plan;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarTree;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/**
 * A scalar tree over matrices. After a product, the tree's input 0 is the product, and the leaves
 * follow it.
 */
public record Formula(ScalarTree tree, List<Leaf> leaves) implements Serializable {
  /** Leaves a product as it is. */
  public static final Formula IDENTITY = new Formula(ScalarTree.IDENTITY, List.of());

  /**
   * An operand, as cells of FP32 or FP64.
   *
   * @param meetsAllRows whether it is one row that stands for all
   */
  public record Leaf(Operand operand, ElementType type, boolean meetsAllRows, boolean meetsAllCols)
      implements Serializable {
    public boolean isFull() {
      return !meetsAllRows && !meetsAllCols;
    }
  }

  public static ElementType typeOf(Real type) {
    return type == Real.DOUBLE ? ElementType.FP64 : ElementType.FP32;
  }

  /** The type that loses nothing of a stored one. */
  public static Real realOf(ElementType stored) {
    return stored == ElementType.FP64 ? Real.DOUBLE : Real.FLOAT;
  }

  public Stream<Operand> operands() {
    return leaves.stream().map(Leaf::operand);
  }

  /** Whether it needs no upload but of single rows and columns. */
  public boolean isOnDevices() {
    return fullLeaves().allMatch(leaf -> leaf.operand.matrix().onDevices());
  }

  /** Its leaves, by their names after a prefix. */
  public Map<String, Operand> roles(String prefix) {
    Map<String, Operand> roles = new LinkedHashMap<>();
    for (int leaf = 0; leaf < leaves.size(); leaf++) {
      roles.put(prefix + nameOf(leaf), leaves.get(leaf).operand);
    }
    return roles;
  }

  public Stream<Leaf> fullLeaves() {
    return leaves.stream().filter(Leaf::isFull);
  }

  /** Whether a float holds a number without losing its magnitude. */
  public static boolean fitsFloat(double number) {
    double size = Math.abs(number);
    return size == 0
        || !Double.isFinite(size)
        || (size >= Float.MIN_NORMAL && size <= Float.MAX_VALUE);
  }

  /** Adds a tree's nodes with another node in place of its input 0, and gives its outputs. */
  public static List<Integer> append(ScalarTree.Builder target, ScalarTree tree, int firstInput) {
    List<Integer> moved = new ArrayList<>();
    for (ScalarTree.Node node : tree.nodes()) {
      if (node instanceof ScalarTree.Call call) {
        List<Integer> arguments = call.arguments().stream().map(moved::get).toList();
        moved.add(target.add(new ScalarTree.Call(call.function(), arguments, call.type())));
      } else {
        moved.add(node.equals(new ScalarTree.Input(0)) ? firstInput : target.add(node));
      }
    }
    return tree.outputs().stream().map(moved::get).toList();
  }

  /** The type of a tree's output, where the inputs have these. */
  public static ElementType outputType(
      ScalarTree tree, int output, IntFunction<ElementType> inputTypes) {
    ScalarTree.Node node = tree.nodes().get(tree.outputs().get(output));
    if (node instanceof ScalarTree.Input input) {
      return inputTypes.apply(input.number());
    }
    return node instanceof ScalarTree.Call call ? typeOf(call.type()) : ElementType.FP64;
  }

  /** The same where all inputs are leaves. */
  public ElementType outputType(int output) {
    return outputType(tree, output, input -> leaves.get(input).type());
  }

  /** Whether a product's zeros stay zeros. */
  boolean keepsZeros() {
    double[] values = new double[tree.nodes().size()];
    for (int number = 0; number < values.length; number++) {
      ScalarTree.Node node = tree.nodes().get(number);
      if (node instanceof ScalarTree.Constant constant) {
        values[number] = constant.value();
      } else if (node instanceof ScalarTree.Call call) {
        double[] given =
            Arrays.copyOf(call.arguments().stream().mapToDouble(at -> values[at]).toArray(), 3);
        values[number] = call.function().apply(given[0], given[1], given[2]);
      }
    }
    return leaves.isEmpty() && tree.outputs().stream().allMatch(output -> values[output] == 0);
  }

  /** Its outputs in the notation of NumPy, with these names for the inputs. */
  String describe(IntFunction<String> names) {
    return TreeText.of(tree, names);
  }

  /** A name for a leaf that tells its shape: X for all cells, or a row, a column or a number. */
  public String nameOf(int leaf) {
    String kind = kindOf(leaves.get(leaf));
    long earlier = leaves.stream().limit(leaf).map(Formula::kindOf).filter(kind::equals).count();
    return earlier == 0 ? kind : kind + (earlier + 1);
  }

  private static String kindOf(Leaf leaf) {
    if (leaf.meetsAllRows) {
      return leaf.meetsAllCols ? "number" : "row";
    }
    return leaf.meetsAllCols ? "column" : "X";
  }
}
