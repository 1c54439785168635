package dev.gemmgrid.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigInteger;
import java.util.Locale;

/** Parses doubles from bytes, correctly rounded and, for usual input, without allocating. */
final class NumberParser {
  /** What {@link #scan} returns where no number starts. */
  static final int NONE = -1;

  private static final int MIN_POWER = -330;
  private static final int MAX_POWER = 308;
  private static final long ROOM_FOR_ONE_DIGIT = 1_000_000_000_000_000_000L;
  private static final long ROOM_FOR_EIGHT_DIGITS = 100_000_000_000L;
  private static final int LONGEST_WORD = 64;

  private static final double[] EXACT_POWERS = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18, 1e19, 1e20, 1e21, 1e22
  };

  /** Each power of ten is its leading 64 bits, rounded down, times two to its scale. */
  private static final long[] POWER_BITS = new long[MAX_POWER - MIN_POWER + 1];

  private static final int[] POWER_SCALES = new int[POWER_BITS.length];

  static {
    int headroom = 1200;
    for (int power = MIN_POWER; power <= MAX_POWER; power++) {
      BigInteger ten = BigInteger.TEN.pow(Math.abs(power));
      BigInteger scaled =
          power < 0 ? BigInteger.ONE.shiftLeft(headroom).divide(ten) : ten.shiftLeft(headroom);
      int excess = scaled.bitLength() - Long.SIZE;
      POWER_BITS[power - MIN_POWER] = scaled.shiftRight(excess).longValue();
      POWER_SCALES[power - MIN_POWER] = excess - headroom;
    }
  }

  private final byte decimalMark;
  private double value;

  NumberParser(char decimalMark) {
    this.decimalMark = (byte) decimalMark;
  }

  /** The number last found. */
  double value() {
    return value;
  }

  /** Whether the text is one number, in digits or in a usual word such as {@code -inf}. */
  boolean parse(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    if (scan(bytes, 0, bytes.length) == bytes.length) {
      return true;
    }
    if (text.length() > LONGEST_WORD) {
      return false;
    }
    String word = text.replace('\u2212', '-').replace('\u00a0', ' ').strip();
    if (!word.equals(text)) {
      return parse(word);
    }
    boolean negative = word.startsWith("-");
    String unsigned = word.substring(negative || word.startsWith("+") ? 1 : 0);
    switch (unsigned.toLowerCase(Locale.ROOT)) {
      case "inf", "infinity", "\u221e", "1.#inf" ->
          value = negative ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
      case "nan", "nan(ind)", "1.#qnan", "1.#ind" -> value = Double.NaN;
      case "true" -> value = negative ? -1 : 1;
      case "false" -> value = 0;
      default -> {
        return false;
      }
    }
    return true;
  }

  /**
   * Reads the decimal number that starts at {@code from}.
   *
   * @return where it ends, or {@link #NONE}, also if it is too large for a double
   */
  int scan(byte[] bytes, int from, int to) {
    int at = from;
    boolean negative = at < to && bytes[at] == '-';
    if (negative || (at < to && bytes[at] == '+')) {
      at++;
    }
    int start = at;
    long digits = 0;
    int power = 0;
    for (; at < to && isDigit(bytes[at]); at++) {
      if (digits >= 0 && digits < ROOM_FOR_ONE_DIGIT) {
        digits = digits * 10 + (bytes[at] - '0');
      } else {
        power++;
      }
    }
    boolean hasMark = at < to && bytes[at] == decimalMark;
    if (hasMark) {
      at++;
      while (at + 8 <= to && digits >= 0 && digits < ROOM_FOR_EIGHT_DIGITS) {
        long word = EightBytes.at(bytes, at);
        if (!EightBytes.areDigits(word)) {
          break;
        }
        digits = digits * 100_000_000 + EightBytes.asNumber(word);
        power -= 8;
        at += 8;
      }
      for (; at < to && isDigit(bytes[at]); at++) {
        if (digits >= 0 && digits < ROOM_FOR_ONE_DIGIT) {
          digits = digits * 10 + (bytes[at] - '0');
          power--;
        }
      }
    }
    if (at - start == (hasMark ? 1 : 0)) {
      return NONE;
    }
    // Fortran writes D for E.
    if (at < to && ((bytes[at] | 0x20) == 'e' || (bytes[at] | 0x20) == 'd')) {
      at++;
      boolean down = at < to && bytes[at] == '-';
      if (down || (at < to && bytes[at] == '+')) {
        at++;
      }
      int first = at;
      long exponent = 0;
      for (; at < to && isDigit(bytes[at]); at++) {
        exponent = Math.min(exponent * 10 + (bytes[at] - '0'), 1_000_000_000);
      }
      if (at == first) {
        return NONE;
      }
      power += (int) (down ? -exponent : exponent);
    }
    double magnitude = round(digits, power);
    if (Double.isNaN(magnitude)) {
      magnitude = roundSlowly(bytes, start, at);
    }
    value = negative ? -magnitude : magnitude;
    return magnitude == Double.POSITIVE_INFINITY ? NONE : at;
  }

  private static boolean isDigit(byte symbol) {
    return symbol >= '0' && symbol <= '9';
  }

  /**
   * The double nearest to unsigned {@code digits} times ten to {@code power}, or NaN if 64 bits of
   * the product do not settle it. This is the first step of Eisel and Lemire's method.
   */
  private static double round(long digits, int power) {
    if (digits == 0) {
      return 0;
    }
    if (digits >>> 53 == 0 && Math.abs(power) < EXACT_POWERS.length) {
      // Both factors are exact, so there is only one rounding.
      return power < 0 ? digits / EXACT_POWERS[-power] : digits * EXACT_POWERS[power];
    }
    if (power < MIN_POWER || power > MAX_POWER) {
      return Double.NaN;
    }
    int zeros = Long.numberOfLeadingZeros(digits);
    long left = digits << zeros;
    long right = POWER_BITS[power - MIN_POWER];
    long product =
        Math.multiplyHigh(left, right) + left + right; // Unsigned: both top bits are set.
    int dropped = product < 0 ? 11 : 10;
    long pastHalf = (product & ((1L << dropped) - 1)) - (1L << (dropped - 1));
    // The true product is less than 2 above this one, or 19 if digits past the 19th were cut off.
    int doubt = digits < 0 || digits >= ROOM_FOR_ONE_DIGIT ? 19 : 2;
    int exponent = POWER_SCALES[power - MIN_POWER] + Long.SIZE - zeros + dropped + 52;
    if ((pastHalf > -doubt && pastHalf <= 0)
        || exponent < Double.MIN_EXPONENT
        || exponent >= Double.MAX_EXPONENT) {
      return Double.NaN;
    }
    long significand = (product >>> dropped) + (pastHalf > 0 ? 1 : 0);
    // Adding lets the significand's leading bit, and any carry, complete the biased exponent.
    return Double.longBitsToDouble(((exponent + 1022L) << 52) + significand);
  }

  private static double roundSlowly(byte[] bytes, int from, int to) {
    String text = new String(bytes, from, to - from, ISO_8859_1);
    return Double.parseDouble(text.replace(',', '.').replace('d', 'e').replace('D', 'e'));
  }
}
