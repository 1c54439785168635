package dev.gemmgrid.format.text;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Looks at eight bytes of text at once, as one long with the first byte lowest. */
final class EightBytes {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long EACH = 0x0101010101010101L;
  private static final long TOP_BITS = EACH << 7;

  private EightBytes() {}

  /** Where either of two symbols first comes, or else {@code to}. */
  static int find(byte[] bytes, int from, int to, byte one, byte other) {
    int at = from;
    for (; at + 8 <= to; at += 8) {
      long word = (long) LONGS.get(bytes, at);
      long found = matches(word, one) | matches(word, other);
      if (found != 0) {
        return at + Long.numberOfTrailingZeros(found) / 8;
      }
    }
    while (at < to && bytes[at] != one && bytes[at] != other) {
      at++;
    }
    return at;
  }

  /** Its lowest set bit is in the first byte that is this ASCII symbol. */
  private static long matches(long word, byte symbol) {
    long zeroWhereEqual = word ^ (symbol * EACH);
    return (zeroWhereEqual - EACH) & ~zeroWhereEqual & TOP_BITS;
  }
}
