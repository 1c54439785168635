package dev.gemmgrid.format.csv;

import dev.gemmgrid.format.text.DecimalMark;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * A line from the head of a delimited file, cut into cells.
 *
 * @param number from 1
 * @param lastNumber greater than {@code number} if there are line breaks inside quotes
 * @param end the offset of the next line
 */
record CsvLine(int number, int lastNumber, long offset, long end, List<Cell> cells) {
  private static final Set<String> MISSING_MARKS =
      Set.of("", "na", "n/a", "#n/a", "<na>", "null", "none");

  private static final Pattern DECORATED_NUMBER =
      Pattern.compile("\\W{0,2}\\d[\\d.,'\\h]*+\\D{0,4}");

  /** What a cell holds. A number may have either decimal mark. */
  enum Kind {
    NUMBER,
    MISSING,
    TEXT;

    static Kind of(String cell) {
      String text = cell.strip();
      if (DecimalMark.isNumber(text)) {
        return NUMBER;
      }
      return marksMissing(text) ? MISSING : TEXT;
    }
  }

  record Cell(String text, boolean quoted, Kind kind) {
    boolean isEmpty() {
      return text.isEmpty() && !quoted;
    }
  }

  /** Whether the text is how some program marks a missing value. */
  static boolean marksMissing(String text) {
    return MISSING_MARKS.contains(text.strip().toLowerCase(Locale.ROOT));
  }

  /** Whether the text is like {@code $5} or {@code 12 kg}: as likely a value as a label. */
  static boolean resemblesNumber(String text) {
    return DECORATED_NUMBER.matcher(text).matches();
  }

  Cell cell(int column) {
    return cells.get(column);
  }

  int size() {
    return cells.size();
  }

  /** The number of cells without the empty ones at the end, with which spreadsheets pad lines. */
  int filled() {
    int filled = cells.size();
    while (filled > 0 && cells.get(filled - 1).isEmpty()) {
      filled--;
    }
    return filled;
  }

  boolean fits(int width) {
    return filled() <= width && width <= size();
  }

  boolean has(Kind kind) {
    return cells.stream().anyMatch(cell -> cell.kind() == kind);
  }

  List<String> texts() {
    return cells.stream().map(Cell::text).toList();
  }
}
