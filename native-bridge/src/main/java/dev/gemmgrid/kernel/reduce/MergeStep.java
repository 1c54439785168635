package dev.gemmgrid.kernel.reduce;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.scalar.Tally;
import java.util.List;

/**
 * Sets the columns' tallies to the merger of those of some parts, in order.
 *
 * @param parts views of the shape of {@code tallies}, one below the other
 */
public record MergeStep(Lane lane, Tally tally, View parts, View tallies) implements Op.Compute {
  public MergeStep {
    int fields = tally.fields((int) tallies.rows());
    ReduceStep.requireTallies(tallies, fields, parts.cols());
    ReduceStep.requireTallies(parts, Math.max(1, parts.rows() / fields) * fields, tallies.cols());
  }

  @Override
  public Kind kind() {
    return Kind.MERGE;
  }

  @Override
  public List<View> reads() {
    return List.of(parts);
  }

  @Override
  public List<View> writes() {
    return List.of(tallies);
  }
}
