package dev.gemmgrid.io;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.randelshofer.fastdoubleparser.JavaDoubleParser;
import java.util.Arrays;
import java.util.Locale;

/** Reads a table's numbers in the spellings that it may use. A library rounds them to doubles. */
final class NumberParser {
  private static final int LONGEST_WORD = 64;

  private final char decimalMark;

  /**
   * Whether numbers are not written as Java's, and are copied. An exception for each is too slow.
   */
  private boolean respells;

  private double value;

  NumberParser(char decimalMark) {
    this.decimalMark = decimalMark;
    this.respells = decimalMark != '.';
  }

  /** The number last found. */
  double value() {
    return value;
  }

  /** Whether the text is one number, in digits or in a usual word such as {@code -inf}. */
  boolean parse(String text) {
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
    byte[] copy = Arrays.copyOfRange(bytes, from, to);
    for (int at = 0; at < copy.length; at++) {
      if (copy[at] == decimalMark) {
        copy[at] = '.';
      } else if ((copy[at] | 0x20) == 'd' || (copy[at] | 0x20) == 'e') {
        copy[at] = 'e'; // Fortran writes D.
      } else if (!isDigit(copy[at]) && copy[at] != '-' && copy[at] != '+') {
        return false;
      }
    }
    return parseJava(copy, 0, copy.length);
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
