package dev.gemmgrid.store;

/**
 * A CRC-32 is linear, so the pieces of a message can be checked in any order, on any threads: the
 * exclusive or of their shares is the share of the whole.
 */
public final class CrcShares {
  /** With its bits reversed, as are all polynomials here. */
  private static final int POLYNOMIAL = 0xEDB88320;

  private static final int ONE = 1 << 31;
  private static final int DIGIT_BITS = 11;
  private static final int DIGIT_MASK = (1 << DIGIT_BITS) - 1;

  /** For each place and digit of a number of bytes, the factor that appends so many zeros. */
  private static final int[][] SHIFTS = shifts();

  private CrcShares() {}

  /** Of a piece that has this {@link java.util.zip.CRC32} and length, with some bytes after it. */
  public static int of(long crc, int length, int bytesAfter) {
    // The standard starts from all ones, and inverts its result.
    return shift(~(int) crc ^ shift(~0, length), bytesAfter);
  }

  private static int shift(int value, int bytes) {
    int shifted = value;
    for (int place = 0, rest = bytes; rest != 0; place++, rest >>>= DIGIT_BITS) {
      if ((rest & DIGIT_MASK) != 0) {
        shifted = multiply(shifted, SHIFTS[place][rest & DIGIT_MASK]);
      }
    }
    return shifted;
  }

  private static int multiply(int left, int right) {
    int product = 0;
    for (int bits = left, term = right; bits != 0; bits <<= 1) {
      product ^= term & (bits >> 31);
      term = (term >>> 1) ^ (POLYNOMIAL & -(term & 1));
    }
    return product;
  }

  private static int[][] shifts() {
    int[][] shifts = new int[3][DIGIT_MASK + 1];
    int unit = ONE >>> Byte.SIZE;
    for (int[] place : shifts) {
      place[0] = ONE;
      for (int digit = 1; digit <= DIGIT_MASK; digit++) {
        place[digit] = multiply(place[digit - 1], unit);
      }
      unit = multiply(place[DIGIT_MASK], unit);
    }
    return shifts;
  }
}
