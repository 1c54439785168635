package dev.gemmgrid.io;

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

  static long at(byte[] bytes, int index) {
    return (long) LONGS.get(bytes, index);
  }

  static boolean contains(long word, char symbol) {
    long zeroWhereEqual = word ^ (symbol * EACH);
    return ((zeroWhereEqual - EACH) & ~zeroWhereEqual & TOP_BITS) != 0;
  }

  static boolean areDigits(long word) {
    // A byte above '9' sets its top bit in the sum, and one below '0' in the difference.
    return (((word + (0x7f - '9') * EACH) | (word - '0' * EACH)) & TOP_BITS) == 0;
  }

  /** The number that eight digits spell. */
  static long asNumber(long word) {
    long ones = word - '0' * EACH;
    long pairs = (ones * 10 + (ones >>> 8)) & 0x00ff00ff00ff00ffL;
    long fours = (pairs * 100 + (pairs >>> 16)) & 0x0000ffff0000ffffL;
    return (fours * 10_000 + (fours >>> 32)) & 0xffffffffL;
  }
}
