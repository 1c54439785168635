package dev.gemmgrid.cpu;

import static dev.gemmgrid.cpu.HeapMemory.index;

import dev.gemmgrid.program.View;

/** The largest magnitudes that scales are made of. */
final class Peaks {
  private Peaks() {}

  static double largestFinite(Cells cells, int from, int to) {
    double largest = 0;
    for (int at = from; at < to; at++) {
      double magnitude = Math.abs(cells.value(at));
      if (magnitude > largest && Double.isFinite(magnitude)) {
        largest = magnitude;
      }
    }
    return largest;
  }

  /** As {@link dev.gemmgrid.program.Scale#peak} defines it. */
  static double valueOf(View peak, HeapMemory memory) {
    double largest = largestFinite(memory.cells(peak), index(peak, 0), index(peak, peak.cells()));
    return largest == 0 ? 1 : largest;
  }
}
