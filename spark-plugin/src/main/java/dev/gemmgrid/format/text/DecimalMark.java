package dev.gemmgrid.format.text;

import java.io.Serializable;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * How a table writes fractions.
 *
 * @param certain whether it was given or proved; only then can the other mark group thousands
 */
public record DecimalMark(char symbol, boolean certain) implements Serializable {
  static final DecimalMark POINT = new DecimalMark('.', true);
  public static final DecimalMark COMMA = new DecimalMark(',', true);

  private static final Pattern GROUPED_BEFORE_POINT = grouped(",", "\\.");
  private static final Pattern GROUPED_BEFORE_COMMA = grouped(".", ",");

  /** The mark of a number that can be read with only one of the two. */
  public static Optional<DecimalMark> provedBy(String number) {
    boolean point = POINT.parse(number, new NumberParser('.'));
    boolean comma = COMMA.parse(number, new NumberParser(','));
    return point == comma ? Optional.empty() : Optional.of(point ? POINT : COMMA);
  }

  public static boolean isNumber(String text) {
    return POINT.parse(text, new NumberParser('.')) || COMMA.parse(text, new NumberParser(','));
  }

  /** Whether the text is a number, which the parser for this mark then holds. */
  public boolean parse(String text, NumberParser numbers) {
    if (numbers.parse(text)) {
      return true;
    }
    Pattern grouped = symbol == '.' ? GROUPED_BEFORE_POINT : GROUPED_BEFORE_COMMA;
    return certain
        && grouped.matcher(text).matches()
        && numbers.parse(text.replaceAll("[^-\\d" + symbol + "]", ""));
  }

  /** Plain spaces do not group, since they may as well part two cells. */
  private static Pattern grouped(String separator, String mark) {
    return Pattern.compile(
        "[-+]?[1-9]\\d{0,2}(?:[" + separator + "'\\xA0\\u202f]\\d{3}){1,6}(?:" + mark + "\\d+)?");
  }
}
