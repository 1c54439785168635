package dev.gemmgrid.cpu;

import dev.gemmgrid.cpu.memory.HeapMemory;
import dev.gemmgrid.cpu.memory.RetainedCells;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Retained;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workspace;
import java.util.concurrent.atomic.AtomicLong;

/** Runs programs on the Java heap. */
public final class CpuDevice implements Device {
  /** The rest is for the operands and results on the host's side, which share the heap. */
  private static final double HEAP_SHARE = 0.4;

  private final int threads;
  private final AtomicLong retainedBytes = new AtomicLong();

  /** A device that shares each operation out over at most {@code threads} threads. */
  public CpuDevice(int threads) {
    if (threads < 1) {
      throw new IllegalArgumentException("A device needs at least one thread, not " + threads);
    }
    this.threads = threads;
  }

  @Override
  public String name() {
    return "CPU";
  }

  @Override
  public Workspace open(Program program, Watch watch) {
    return new CpuWorkspace(HeapMemory.allocate(program), threads, watch);
  }

  /** A fixed share of the heap less what is retained, since the heap's use counts garbage. */
  @Override
  public long freeBytes() {
    return Math.max(
        0, (long) (Runtime.getRuntime().maxMemory() * HEAP_SHARE) - retainedBytes.get());
  }

  @Override
  public Retained retain(ElementType type, long cells) {
    return new RetainedCells(HeapMemory.allocate(type, cells), cells, retainedBytes);
  }

  @Override
  public void close() {}
}
