package dev.gemmgrid.kernel.sketch;

import dev.gemmgrid.cpu.memory.HeapMemory;
import dev.gemmgrid.program.Bands;
import dev.gemmgrid.program.Score;
import java.util.Arrays;

/** {@link SketchStep} on the heap, a row at a time. */
public final class CpuSketch {
  private CpuSketch() {}

  public static void run(SketchStep op, HeapMemory memory, Bands bands) {
    bands.run(op.source().rows(), op.source().cols(), (from, to) -> sketch(op, memory, from, to));
  }

  private static void sketch(SketchStep op, HeapMemory memory, long from, long to) {
    for (long row = from; row < to; row++) {
      double squares = 0;
      boolean zero = true;
      int at = (int) op.rough().rows(row, 1).offset();
      for (double value : Arrays.copyOf(memory.row(op.source(), row), (int) op.rough().cols())) {
        memory.cells(op.rough()).store(at++, value);
        squares += value * value;
        zero &= value == 0;
      }
      double norm = Math.sqrt(squares);
      boolean usable = zero || (norm >= Score.SMALLEST_NORM && norm <= Score.LARGEST_NORM);
      memory.cells(op.norms()).store((int) (op.norms().offset() + row), usable ? norm : Double.NaN);
    }
  }
}
