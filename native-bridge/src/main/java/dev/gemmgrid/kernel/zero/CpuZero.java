package dev.gemmgrid.kernel.zero;

import dev.gemmgrid.cpu.memory.HeapMemory;

/** {@link ZeroStep} on the heap. */
public final class CpuZero {
  private CpuZero() {}

  public static void run(ZeroStep op, HeapMemory memory) {
    memory.cells(op.target()).zero(HeapMemory.index(op.target(), 0), (int) op.target().cells());
  }
}
