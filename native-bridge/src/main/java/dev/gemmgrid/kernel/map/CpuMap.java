package dev.gemmgrid.kernel.map;

import dev.gemmgrid.cpu.memory.HeapMemory;
import dev.gemmgrid.program.Bands;
import dev.gemmgrid.program.Buffer.View;

/** {@link MapStep} on the heap. */
public final class CpuMap {
  private CpuMap() {}

  public static void run(MapStep op, HeapMemory memory, Bands bands) {
    View shape = op.outputs().get(0);
    bands.run(
        shape.rows(),
        shape.cols(),
        () -> {
          var blocks =
              new TreeBlocks(
                  op.tree(), op.inputs(), shape.rows(), shape.cols(), CellLoop.MOST_CELLS, memory);
          return (from, to) ->
              blocks.forEach(
                  from, to, 0, shape.cols(), block -> store(op, block, blocks.outputs(), memory));
        });
  }

  /** A block is whole rows or a part of one, and so is contiguous. */
  private static void store(
      MapStep op, TreeBlocks.Block block, double[][] outputs, HeapMemory memory) {
    for (int number = 0; number < outputs.length; number++) {
      View view = op.outputs().get(number);
      int first = HeapMemory.index(view, block.top() * view.cols() + block.left());
      Object array = memory.cells(view).array();
      if (array instanceof float[] to) {
        CellLoops.CAST.narrow(outputs[number], 0, to, first, block.cells());
      } else {
        System.arraycopy(outputs[number], 0, array, first, block.cells());
      }
    }
  }
}
