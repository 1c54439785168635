package dev.gemmgrid.format.common;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Pieces of messages. */
public final class Words {
  private static final int LONGEST_QUOTE = 60;
  private static final int LONGEST_LIST = 8;
  private static final List<String> UNITS = List.of("kB", "MB", "GB", "TB", "PB", "EB");

  private Words() {}

  /** Text from a file, shortened and made safe for a terminal. */
  public static String quote(String text) {
    String shown = text.length() > LONGEST_QUOTE ? text.substring(0, LONGEST_QUOTE) + "..." : text;
    return '"' + shown.replace('\t', ' ').replaceAll("[\\p{Cc}\\p{Cf}]", "?") + '"';
  }

  public static String quote(List<String> texts) {
    return texts.stream().limit(LONGEST_LIST).map(Words::quote).collect(Collectors.joining(", "))
        + (texts.size() > LONGEST_LIST ? ", ..." : "");
  }

  public static String count(long count, String noun) {
    String plural = noun.endsWith("y") ? noun.substring(0, noun.length() - 1) + "ies" : noun + "s";
    return String.format(Locale.ROOT, "%,d %s", count, count == 1 ? noun : plural);
  }

  public static String shape(long numRows, long numCols) {
    return String.format(Locale.ROOT, "%,d x %,d", numRows, numCols);
  }

  public static String size(double bytes) {
    double scaled = bytes / 1000;
    int unit = 0;
    for (; scaled >= 1000 && unit < UNITS.size() - 1; unit++) {
      scaled /= 1000;
    }
    return String.format(Locale.ROOT, "%,.1f %s", scaled, UNITS.get(unit));
  }
}
