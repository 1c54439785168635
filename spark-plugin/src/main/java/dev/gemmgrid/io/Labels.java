package dev.gemmgrid.io;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Ids and names in delimited text. Text that a spreadsheet would run as a formula, or turn into a
 * number or a date, is written after an apostrophe, which reading takes off again.
 */
final class Labels {
  private static final Pattern NEEDS_GUARD =
      Pattern.compile("'*+(?:\\s*+[=+@-].*|[\t\r].*| *+[\\d.][\\d.,:/eE%+ -]*)", Pattern.DOTALL);
  private static final Pattern NEEDS_QUOTES = Pattern.compile("[\\s\",;|#]|^$");
  private static final Pattern WHOLE = Pattern.compile("0|-?[1-9]\\d{0,18}");

  private Labels() {}

  static String guard(String text) {
    return NEEDS_GUARD.matcher(text).matches() ? "'" + text : text;
  }

  static String unguard(String cell) {
    return cell.startsWith("'") && NEEDS_GUARD.matcher(cell).matches() ? cell.substring(1) : cell;
  }

  /** The text as a cell that stays whole whichever delimiter a reader tries. */
  static String cell(String text) {
    return NEEDS_QUOTES.matcher(text).find() ? quoted(text) : text;
  }

  static String quoted(String text) {
    return '"' + text.replace("\"", "\"\"") + '"';
  }

  /** The long that prints as this text, if there is one; {@code 007} has none. */
  static @Nullable Long asWhole(String text) {
    try {
      return WHOLE.matcher(text).matches() ? Long.valueOf(text) : null;
    } catch (NumberFormatException tooLarge) {
      return null;
    }
  }
}
