package dev.gemmgrid.cpu;

import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.GatherContract;
import dev.gemmgrid.program.MemoryPool;
import java.nio.ByteBuffer;
import java.nio.file.Path;

class CpuGatherTest extends GatherContract {
  private static final int BASE = 4096;

  private final Device device = new CpuDevice(3);
  private byte[] placed;

  @Override
  protected Device device() {
    return device;
  }

  @Override
  protected long place(byte[] bytes, int cellBytes) {
    placed = bytes;
    return BASE;
  }

  @Override
  protected AddressSpace space() {
    return new AddressSpace() {
      @Override
      public String gpuUuid() {
        return null;
      }

      @Override
      public MemoryPool pool() {
        return null;
      }

      @Override
      public Staging staging() {
        return null;
      }

      @Override
      public DirectFile open(Path file, boolean evenThroughHost) {
        throw new UnsupportedOperationException();
      }

      @Override
      public void read(long address, ByteBuffer target) {
        target.put(0, placed, (int) address - BASE, target.limit());
      }

      @Override
      public void copy(long source, long target, long bytes) {
        throw new AssertionError("A gather only reads");
      }

      @Override
      public long[] checksums(long address, int rows, int rowBytes) {
        throw new AssertionError("A gather only reads");
      }
    };
  }
}
