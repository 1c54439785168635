package dev.gemmgrid.kernel.reduce;

import dev.gemmgrid.kernel.map.CellLoop;
import dev.gemmgrid.kernel.map.CellLoops;
import dev.gemmgrid.kernel.map.TreeBlocks.Block;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import dev.gemmgrid.scalar.Tally;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Takes the blocks of some columns from top to bottom. For a sum or a maximum it combines them cell
 * by cell, which vector loops can do, and so leaves only one to be tallied down its columns.
 */
final class BlockPile {
  private final TallyTable table;
  private final @Nullable CellLoop loop;
  private @Nullable Block first;
  private double[][] piled = {};
  private double[] spare = {};
  private long blocks;

  BlockPile(Tally tally, TallyTable table) {
    this.table = table;
    var function = tally == Tally.SUM ? ScalarFunction.ADD : ScalarFunction.MAXIMUM;
    this.loop = takes(tally) ? CellLoops.of(function, Real.DOUBLE) : null;
  }

  static boolean takes(Tally tally) {
    return tally == Tally.SUM || tally == Tally.MAX;
  }

  void add(Block block, double[][] outputs) {
    if (loop == null || (first != null && block.height() < first.height())) {
      table.addColumns(block, outputs, 1);
      return;
    }
    if (blocks++ == 0) {
      first = block;
      piled = Arrays.stream(outputs).map(double[]::clone).toArray(double[][]::new);
      spare = new double[outputs[0].length];
      return;
    }
    for (int output = 0; output < outputs.length; output++) {
      double[] before = piled[output];
      loop.run(before, outputs[output], before, spare, block.height() * block.width());
      piled[output] = spare;
      spare = before;
    }
  }

  void end() {
    if (first != null) {
      table.addColumns(first, piled, blocks);
    }
  }
}
