package com.nvidia.spark.rapids;

import dev.gemmgrid.program.AddressSpace;
import java.util.zip.CRC32C;
import org.apache.spark.unsafe.Platform;

/** Memory outside the heap, with which the device path runs on the CPU device. */
public final class HostAddressSpace implements AddressSpace {
  @Override
  public String gpuUuid() {
    return null;
  }

  @Override
  public void read(long address, byte[] target) {
    Platform.copyMemory(null, address, target, Platform.BYTE_ARRAY_OFFSET, target.length);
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
