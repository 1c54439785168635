package dev.gemmgrid.cpu;

import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workspace;

/** Runs programs on the Java heap. It holds nothing between them. */
public final class CpuDevice implements Device {
  private final int threads;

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

  @Override
  public void close() {}
}
