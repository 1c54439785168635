package dev.gemmgrid.kernel.reduce;

import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.scalar.ScalarTree;
import dev.gemmgrid.scalar.Tally;
import java.util.List;
import java.util.stream.Stream;

/**
 * Adds the tree's outputs over a tile of {@code rows} by {@code cols} cells, which is not empty, to
 * running tallies, and stores no cell. Its inputs are as those of a {@link MapStep}.
 *
 * @param tallies FP64: for {@code eachRow} a row of fields for each row, and otherwise a column of
 *     fields for each column
 */
public record ReduceStep(
    Lane lane,
    ScalarTree tree,
    List<View> inputs,
    long rows,
    long cols,
    Tally tally,
    boolean eachRow,
    View tallies)
    implements Op.Compute {
  public ReduceStep {
    MapStep.requireInputs(inputs, rows, cols);
    int fields = tally.fields(tree.outputs().size());
    requireTallies(tallies, eachRow ? rows : fields, eachRow ? fields : cols);
  }

  @Override
  public Kind kind() {
    return Kind.REDUCE;
  }

  @Override
  public List<View> reads() {
    return Stream.concat(inputs.stream(), Stream.of(tallies)).toList();
  }

  @Override
  public List<View> writes() {
    return List.of(tallies);
  }

  static void requireTallies(View view, long rows, long cols) {
    if (view.type() != ElementType.FP64
        || view.isEmpty()
        || view.rows() != rows
        || view.cols() != cols) {
      throw new IllegalArgumentException(
          view + " is not " + rows + " x " + cols + " fields of fp64");
    }
  }
}
