package dev.gemmgrid.format.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.randelshofer.fastdoubleparser.JavaDoubleParser;
import java.util.Locale;

/** Reads a table's numbers in the spellings that it may use. A library rounds them to doubles. */
public final class NumberParser {
  private static final int LONGEST_WORD = 64;
  private static final byte[] WITH_POINT = spellings('.');
  private static final byte[] WITH_COMMA = spellings(',');

  private final char decimalMark;
  private final byte[] spellings;
  private byte[] copy = {};

  /**
   * Whether numbers are not written as Java's, and are copied. An exception for each is too slow.
   */
  private boolean respells;

  private double value;

  public NumberParser(char decimalMark) {
    this.decimalMark = decimalMark;
    this.respells = decimalMark != '.';
    this.spellings = respells ? WITH_COMMA : WITH_POINT;
  }

  /** How Java writes each byte that may be part of a number; 0 for the others. */
  private static byte[] spellings(char decimalMark) {
    byte[] spellings = new byte[256];
    "0123456789+-".chars().forEach(symbol -> spellings[symbol] = (byte) symbol);
    "eEdD".chars().forEach(symbol -> spellings[symbol] = 'e'); // Fortran writes D.
    spellings[decimalMark] = '.';
    return spellings;
  }

  /** The number last found. */
  public double value() {
    return value;
  }

  /** Whether the text is one number, in digits or in a usual word such as {@code -inf}. */
  public boolean parse(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    if (parse(bytes, 0, bytes.length)) {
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

  /** Whether some bytes are one decimal number that is not too large for a double. */
  boolean parse(byte[] bytes, int from, int to) {
    // Java also has numbers that end in a letter, and hexadecimal ones.
    if (from == to
        || !(isDigit(bytes[to - 1]) || bytes[to - 1] == decimalMark)
        || (to - from > 2
            && ((bytes[from + 1] | 0x20) == 'x' || (bytes[from + 2] | 0x20) == 'x'))) {
      return false;
    } else if (!respells && parseJava(bytes, from, to - from)) {
      return true;
    }
    respells = true;
    if (copy.length < to - from) {
      copy = new byte[to - from];
    }
    for (int at = from; at < to; at++) {
      byte symbol = spellings[bytes[at] & 0xff];
      if (symbol == 0) {
        return false;
      }
      copy[at - from] = symbol;
    }
    return parseJava(copy, 0, to - from);
  }

  private boolean parseJava(byte[] bytes, int from, int length) {
    try {
      value = JavaDoubleParser.parseDouble(bytes, from, length);
      return Double.isFinite(value);
    } catch (NumberFormatException malformed) {
      return false;
    }
  }

  private static boolean isDigit(byte symbol) {
    return symbol >= '0' && symbol <= '9';
  }
}
