package dev.gemmgrid.kernel.map;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.scalar.ScalarTree;
import java.util.List;

/**
 * Sets the cells of each output view to the tree's output of that number, rounded to its type. All
 * views are FP32 or FP64, and none is empty. The outputs have one shape. An input has that shape
 * too, or is one row, one column or one cell that meets all. An output may be the very view of an
 * input.
 */
public record MapStep(Lane lane, ScalarTree tree, List<View> inputs, List<View> outputs)
    implements Op.Compute {
  public MapStep {
    View first = outputs.get(0);
    requireInputs(inputs, first.rows(), first.cols());
    requireInputs(outputs, first.rows(), first.cols());
    if (outputs.size() != tree.outputs().size()
        || outputs.stream().anyMatch(view -> view.cells() != first.cells())) {
      throw new IllegalArgumentException(outputs + " do not fit the outputs of " + tree);
    }
  }

  @Override
  public Kind kind() {
    return Kind.MAP;
  }

  @Override
  public List<View> reads() {
    return inputs;
  }

  @Override
  public List<View> writes() {
    return outputs;
  }

  /** A stray access would lose a GPU's context for the rest of the process's life. */
  public static void requireInputs(List<View> inputs, long rows, long cols) {
    for (View view : inputs) {
      if ((view.type() != ElementType.FP32 && view.type() != ElementType.FP64)
          || view.isEmpty()
          || (view.rows() != 1 && view.rows() != rows)
          || (view.cols() != 1 && view.cols() != cols)) {
        throw new IllegalArgumentException(
            view
                + " of "
                + view.type()
                + " does not fit a tree over "
                + rows
                + " x "
                + cols
                + " cells");
      }
    }
  }
}
