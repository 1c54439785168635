package dev.gemmgrid.source.parquet;

import java.util.Arrays;

/** A buffer that is reused. A whole word can be read at any offset within the size asked for. */
final class Scratch {
  static final int MAX_BYTES = 1 << 30;

  private byte[] bytes = new byte[Long.BYTES];

  /** At least {@code size} bytes, with any content. */
  byte[] take(long size) {
    if (size + Long.BYTES > bytes.length) {
      bytes = new byte[capacity(size, size / 16)]; // The pages of a file are of nearly one size.
    }
    return bytes;
  }

  /** At least {@code size} bytes, which start with the present content. */
  byte[] extend(long size) {
    if (size + Long.BYTES > bytes.length) {
      bytes = Arrays.copyOf(bytes, capacity(size, size / 2));
    }
    return bytes;
  }

  private static int capacity(long size, long slack) {
    if (size > MAX_BYTES) {
      throw new NotCopyableException("a page or a row is larger than 1 GiB");
    }
    return (int) (size + slack + Long.BYTES);
  }
}
