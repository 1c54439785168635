package dev.gemmgrid.program;

import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.kernel.reduce.ReduceStep;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import dev.gemmgrid.scalar.ScalarTree;
import dev.gemmgrid.scalar.Tally;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Writes a step with a tree. Its operands are views, doubles, and the nodes that it has made. */
public final class Formula {
  private final ScalarTree.Builder builder = new ScalarTree.Builder();
  private final List<View> inputs = new ArrayList<>();
  private final Real type;

  /** In the type of a view, which is its first input. */
  public Formula(View first) {
    type = first.type() == ElementType.FP32 ? Real.FLOAT : Real.DOUBLE;
    inputs.add(first);
  }

  public int call(ScalarFunction function, Object... operands) {
    return callIn(type, function, operands);
  }

  public int callIn(Real real, ScalarFunction function, Object... operands) {
    return builder.call(function, real, nodes(operands).toArray(Integer[]::new));
  }

  public MapStep inPlace(Object result) {
    return map(Lane.MATH, List.of(inputs.get(0)), result);
  }

  public MapStep map(Lane lane, List<View> outputs, Object... results) {
    return new MapStep(lane, builder.build(nodes(results)), List.copyOf(inputs), outputs);
  }

  /** Over the cells of the first input. */
  public ReduceStep reduce(
      Lane lane, Tally tally, boolean eachRow, View tallies, Object... results) {
    ScalarTree tree = builder.build(nodes(results));
    View first = inputs.get(0);
    return new ReduceStep(
        lane, tree, List.copyOf(inputs), first.rows(), first.cols(), tally, eachRow, tallies);
  }

  private List<Integer> nodes(Object... operands) {
    return Arrays.stream(operands).map(this::node).toList();
  }

  private int node(Object operand) {
    if (operand instanceof View view) {
      if (!inputs.contains(view)) {
        inputs.add(view);
      }
      return builder.input(inputs.indexOf(view));
    }
    return operand instanceof Double value ? builder.constant(value) : (Integer) operand;
  }
}
