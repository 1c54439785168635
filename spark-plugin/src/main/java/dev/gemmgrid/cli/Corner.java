package dev.gemmgrid.cli;

import dev.gemmgrid.GridMatrix;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** The top left corner of a matrix as a table, with its labels and its full shape. */
final class Corner {
  private static final int MAX_ROWS = 10;
  private static final int MAX_COLS = 8;
  private static final int LONGEST_LABEL = 24;
  private static final MathContext DIGITS = new MathContext(7);
  private static final String MORE = "...";

  private Corner() {}

  static String of(GridMatrix matrix) {
    return table(
        matrix.toLocal(MAX_ROWS, MAX_COLS),
        matrix.rowIds(),
        matrix.colIds(),
        matrix.numRows(),
        matrix.numCols());
  }

  static String table(
      double[][] corner, List<?> rowIds, List<?> colIds, long numRows, long numCols) {
    int width = corner.length == 0 ? 0 : corner[0].length;
    List<List<String>> lines = new ArrayList<>();
    for (int row = -1; row < corner.length; row++) {
      List<String> cells = new ArrayList<>();
      cells.add(row < 0 ? "" : label(rowIds.get(row)));
      for (int col = 0; col < width; col++) {
        cells.add(row < 0 ? label(colIds.get(col)) : number(corner[row][col]));
      }
      if (width < numCols) {
        cells.add(MORE);
      }
      lines.add(cells);
    }
    return shape(numRows, numCols)
        + " matrix\n"
        + align(lines)
        + (corner.length < numRows ? MORE + "\n" : "");
  }

  static String shape(long numRows, long numCols) {
    return String.format(Locale.ROOT, "%,d x %,d", numRows, numCols);
  }

  /** Whole numbers in full, and others to seven digits. */
  static String number(double value) {
    if (!Double.isFinite(value)) {
      return Double.toString(value);
    }
    double size = Math.abs(value);
    if (value == Math.rint(value) && size < 1e12) {
      return Long.toString((long) value);
    }
    BigDecimal rounded = new BigDecimal(value).round(DIGITS).stripTrailingZeros();
    return size >= 1e-4 && size < 1e7
        ? rounded.toPlainString()
        : String.format(Locale.ROOT, "%." + (rounded.precision() - 1) + "e", rounded);
  }

  /** Ids come from files, so their control characters must not reach the terminal. */
  static String label(Object id) {
    String text = id.toString().replaceAll("[\\p{Cc}\\p{Cf}]", "?");
    return text.length() > LONGEST_LABEL
        ? text.substring(0, LONGEST_LABEL - MORE.length()) + MORE
        : text;
  }

  static String align(List<List<String>> lines) {
    int[] widths = new int[lines.get(0).size()];
    for (List<String> cells : lines) {
      for (int col = 0; col < widths.length; col++) {
        widths[col] = Math.max(widths[col], cells.get(col).length());
      }
    }
    StringBuilder text = new StringBuilder();
    for (List<String> cells : lines) {
      text.append(cells.get(0)).append(" ".repeat(widths[0] - cells.get(0).length()));
      for (int col = 1; col < widths.length; col++) {
        text.append(" ".repeat(2 + widths[col] - cells.get(col).length())).append(cells.get(col));
      }
      text.append('\n');
    }
    return text.toString();
  }
}
