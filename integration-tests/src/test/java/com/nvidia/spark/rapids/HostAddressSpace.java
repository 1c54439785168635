package com.nvidia.spark.rapids;

import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.MemoryPool;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.CRC32C;
import org.apache.spark.unsafe.Platform;

/** Memory outside the heap, which stands in for a GPU's on the CPU device. */
public final class HostAddressSpace implements AddressSpace {
  private static final long POOL_BYTES = 1 << 30;
  private static final int STAGING_BYTES = 256 << 10;
  private static final int SOUND_BYTES = 64 << 10;
  private static final AtomicLong TAKEN = new AtomicLong();

  @Override
  public String gpuUuid() {
    return null;
  }

  @Override
  public MemoryPool pool() {
    return new MemoryPool() {
      @Override
      public Block allocate(long bytes) {
        long address = Platform.allocateMemory(bytes);
        TAKEN.addAndGet(bytes);
        return new Block() {
          @Override
          public long address() {
            return address;
          }

          @Override
          public void close() {
            // So that whoever still reads it gets NaN.
            Platform.setMemory(address, (byte) -1, bytes);
            Platform.freeMemory(address);
            TAKEN.addAndGet(-bytes);
          }
        };
      }

      @Override
      public long freeBytes() {
        return POOL_BYTES - TAKEN.get();
      }
    };
  }

  @Override
  public Staging staging() {
    ByteBuffer bytes = ByteBuffer.allocate(STAGING_BYTES);
    return new Staging() {
      @Override
      public ByteBuffer bytes() {
        return bytes;
      }

      @Override
      public void sendTo(long address) {
        Platform.copyMemory(
            bytes.array(), Platform.BYTE_ARRAY_OFFSET, null, address, bytes.position());
      }

      @Override
      public void close() {}
    };
  }

  /** It is a host without GPUDirect Storage, and fails past 64 KiB of a file named bad.npy. */
  @Override
  public DirectFile open(Path file, boolean evenThroughHost) {
    if (!evenThroughHost) {
      throw new DeviceException("the stand-in has no nvidia-fs");
    }
    return new DirectFile() {
      @Override
      public void read(long offset, long address, int bytes) {
        if (file.endsWith("bad.npy") && offset > SOUND_BYTES) {
          throw new DeviceException("the stand-in has failed");
        }
        byte[] read = new byte[bytes];
        try (var in = new RandomAccessFile(file.toFile(), "r")) {
          in.seek(offset);
          in.readFully(read);
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
        Platform.copyMemory(read, Platform.BYTE_ARRAY_OFFSET, null, address, bytes);
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public void read(long address, ByteBuffer target) {
    byte[] bytes = new byte[target.limit()];
    Platform.copyMemory(null, address, bytes, Platform.BYTE_ARRAY_OFFSET, bytes.length);
    target.put(0, bytes);
  }

  @Override
  public void copy(long source, long target, long bytes) {
    Platform.copyMemory(null, source, null, target, bytes);
  }

  @Override
  public long[] checksums(long address, int rows, int rowBytes) {
    long[] checksums = new long[rows];
    byte[] bytes = new byte[rowBytes];
    var crc = new CRC32C();
    for (int row = 0; row < rows; row++) {
      read(address + (long) row * rowBytes, bytes);
      crc.reset();
      crc.update(bytes);
      checksums[row] = crc.getValue();
    }
    return checksums;
  }
}
