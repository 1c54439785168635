package dev.gemmgrid.format.csv;

import java.util.regex.Pattern;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StringType;
import org.jspecify.annotations.Nullable;

/**
 * Ids and names in delimited text. Text that a spreadsheet would run as a formula, or turn into a
 * number or a date, is written after an apostrophe, which reading takes off again.
 */
public final class CsvLabels {
  private static final String FORMULA = "\\s*+[=+@\\-\\uff1d\\uff0b\\uff20\\uff0d].*|[\t\r].*";
  private static final String NUMBER = "[(\\p{Sc} ]*+[\\d.,][\\d.,:/e%+ \\-\\p{Sc})]*+(?:[ap]m?)?";
  private static final String MONTH =
      "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)";

  /** Such as the genes SEPT2 and MARCH1, and 1-Mar-24. */
  private static final String DATE =
      "[\\d ./-]*+"
          + MONTH
          + "[\\d ,./:-]++|\\d[\\d ./-]*+"
          + MONTH
          + "|\\d{4}-\\d\\d-\\d\\dt[\\d.:z+-]++";

  private static final String CONSTANT = "true|false|#(?:n/a|[a-z/0]++[!?])";
  private static final Pattern NEEDS_GUARD =
      Pattern.compile(
          "'*+(?:" + String.join("|", FORMULA, NUMBER, DATE, CONSTANT) + ")",
          Pattern.DOTALL | Pattern.CASE_INSENSITIVE);
  private static final Pattern NEEDS_QUOTES = Pattern.compile("[\\s\",;|#]|^$");
  private static final Pattern TOTAL = Pattern.compile("(?i)(?:grand )?totals?:?|sum");
  private static final Pattern WHOLE = Pattern.compile("0|-?[1-9]\\d{0,18}");

  private CsvLabels() {}

  /** Whether ids of this type may hold any text. */
  public static boolean areText(DataType type) {
    return type instanceof StringType || type instanceof BinaryType;
  }

  public static String guard(String text) {
    return NEEDS_GUARD.matcher(text).matches() ? "'" + text : text;
  }

  static String unguard(String cell) {
    return cell.startsWith("'") && NEEDS_GUARD.matcher(cell).matches() ? cell.substring(1) : cell;
  }

  /** The text as a cell that stays whole whichever delimiter a reader tries. */
  public static String cell(String text) {
    return NEEDS_QUOTES.matcher(text).find() || namesTotals(text) ? quoted(text) : text;
  }

  /** Whether a last row with this id, if it has no quotes, is likely to sum up the others. */
  static boolean namesTotals(String id) {
    return TOTAL.matcher(id).matches();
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
