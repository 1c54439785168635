package dev.gemmgrid.rapids;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.AddressSpace;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** The buffers of a cuDF column. It checks their sizes, since a stray read would lose the GPU. */
final class CudfColumn {
  final int rows;
  private final Object view;
  private final AddressSpace space;

  CudfColumn(Object view, AddressSpace space) {
    this.view = view;
    this.space = space;
    this.rows = Math.toIntExact(RapidsCall.ROWS.number(view));
  }

  /** A mask may be there without a null, and has a set bit for each row that is not one. */
  BitSet nulls() {
    if (RapidsCall.NULLS.number(view) == 0) {
      return new BitSet();
    }
    BitSet nulls = BitSet.valueOf(read(RapidsCall.VALIDITY.call(view), (rows + 7L) / 8));
    nulls.flip(0, rows);
    return nulls.get(0, rows);
  }

  /** Where each row of a list or string begins, and the last one ends. The first need not be 0. */
  int[] offsets() {
    Object buffer = RapidsCall.OFFSETS.call(view);
    long bytes = (rows + 1L) * Integer.BYTES;
    // A view of some rows keeps the offsets of all, and does not tell which are its own.
    require(length(buffer) == bytes, length(buffer) + " bytes of offsets for " + rows + " rows");
    int[] offsets = new int[rows + 1];
    read(buffer, bytes).asIntBuffer().get(offsets);
    for (int row = 0; row < rows; row++) {
      require(0 <= offsets[row] && offsets[row] <= offsets[row + 1], "offsets that descend");
    }
    return offsets;
  }

  /** The address of the values, one of the given size a row. */
  long address(int valueBytes) {
    Object buffer = RapidsCall.DATA.call(view);
    long length = length(buffer);
    require(length == (long) rows * valueBytes, length + " bytes for " + rows + " values");
    return buffer == null ? 0 : RapidsCall.ADDRESS.number(buffer);
  }

  /** A copy of the first bytes of the values. */
  ByteBuffer download(long bytes) {
    return read(RapidsCall.DATA.call(view), bytes);
  }

  static void require(boolean holds, String oddity) {
    if (!holds) {
      throw new GemmGridException(
          "A batch from Spark RAPIDS cannot be read, since it has %s. Set spark.gemmgrid.rapids.enabled to false."
              .formatted(oddity));
    }
  }

  private ByteBuffer read(@Nullable Object buffer, long bytes) {
    require(length(buffer) >= bytes, "a buffer of fewer than " + bytes + " bytes");
    byte[] copy = new byte[Math.toIntExact(bytes)];
    if (bytes > 0) {
      space.read(RapidsCall.ADDRESS.number(buffer), copy);
    }
    return ByteBuffer.wrap(copy).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** cuDF has no buffer where it would be empty. */
  private static long length(@Nullable Object buffer) {
    return buffer == null ? 0 : RapidsCall.LENGTH.number(buffer);
  }
}
