package dev.gemmgrid.format.csv;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.format.common.DenseRow;
import dev.gemmgrid.format.common.RowReader;
import dev.gemmgrid.format.common.Words;
import dev.gemmgrid.format.text.CellScanner;
import dev.gemmgrid.format.text.ColumnChooser;
import dev.gemmgrid.format.text.DecimalMark;
import dev.gemmgrid.format.text.LineReader;
import dev.gemmgrid.format.text.NumberParser;
import dev.gemmgrid.format.text.Splits;
import dev.gemmgrid.format.text.TextFile;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Reads the rows of delimited text that start in one split. */
public final class CsvRows implements RowReader {
  private static final int UNUSED = -1;

  private final CsvFile table;
  private final boolean alone;

  private final CellScanner cells;
  private final NumberParser numbers;
  private final DenseRow row;
  private final LineReader lines;

  /** For each of the file's columns, its place in the row. */
  private final int[] places;

  private Object id = 0L;
  private boolean idIsQuoted;
  private long rowOffset;

  public CsvRows(CsvFile table, Splits splits, int split) throws IOException {
    this.table = table;
    this.alone = splits.count() == 1;
    this.cells = new CellScanner(table.delimiter(), table.file());
    this.numbers = new NumberParser(table.decimal().symbol());
    this.row = new DenseRow(table.valueColumns().size(), DataTypes.DoubleType);
    this.places = new int[table.width()];
    Arrays.fill(places, UNUSED);
    for (int place = 0; place < table.valueColumns().size(); place++) {
      places[table.valueColumns().get(place)] = place;
    }
    this.lines = table.file().lines(splits.start(split), splits.end(split));
  }

  @Override
  public @Nullable InternalRow next() throws IOException {
    while (lines.next()) {
      int emptyCells = emptyCells(lines);
      if (emptyCells < 0) {
        return filledRow();
      }
      // A blank line is all that a missing value leaves of a row with one column.
      if (emptyCells >= places.length || places.length == 1) {
        Double missing = table.missing();
        if (missing != null) {
          return emptyCells == 0 ? rowOf(missing) : filledRow();
        }
        if (!table.hasIds()) {
          requirePadding();
          break;
        }
      }
    }
    checkLastRow();
    return null;
  }

  private InternalRow rowOf(double value) {
    row.values().setDouble(0, value);
    return row.row();
  }

  private InternalRow filledRow() throws IOException {
    rowOffset = lines.offset();
    for (int breaks = 0; !parseLine(); breaks++) {
      if (!alone) {
        // Another task may have started inside these quotes.
        throw lines.error(
            "a quote is not closed. If the cell goes on in the next line, gzip the file, so that one task reads it.");
      }
      if (breaks == CellScanner.MAX_QUOTED_BREAKS || !lines.extend()) {
        throw lines.error("a quote is not closed.");
      }
    }
    return table.hasIds() ? row.row(id) : row.row();
  }

  @Override
  public void close() throws IOException {
    lines.close();
  }

  /** Only the split that holds the file's last row finds no row after its own. */
  private void checkLastRow() throws IOException {
    if (!table.idsInferred() || idIsQuoted || !CsvLabels.namesTotals(id.toString())) {
      return;
    }
    try (RowReader later = new CsvRows(table, Splits.whole(lines.nextOffset()), 0)) {
      if (later.next() == null) {
        throw table
            .file()
            .errorAt(
                rowOffset,
                "the last row, %s, may sum up the others. Remove it, or keep it with the read option id-column=%d."
                    .formatted(Words.quote(id.toString()), table.idColumn()));
      }
    }
  }

  /** How many cells a line has if all are empty, and otherwise -1. */
  private int emptyCells(LineReader line) {
    int first = line.firstSymbol();
    if (first >= 0 && first != table.delimiter().symbol()) {
      return -1;
    }
    int size = 0;
    for (cells.reset(line); cells.next(); size++) {
      if (!cells.isEmpty()) {
        return -1;
      }
    }
    return size;
  }

  /** Spreadsheets and editors leave empty lines at a file's end. Any other may be a row. */
  private void requirePadding() throws IOException {
    boolean padding = table.standsAlone();
    try (LineReader later = table.file().lines(lines.nextOffset(), TextFile.END)) {
      while (padding && later.next()) {
        padding = emptyCells(later) >= 0;
      }
    }
    if (!padding) {
      throw lines.error(
          "the line has no values. Give the read option missing=nan or missing=zero if it is a row, and otherwise remove it.");
    }
  }

  /** Fills the row, or returns false if the line ends inside quotes. */
  private boolean parseLine() {
    UnsafeArrayData values = row.values();
    cells.reset(lines);
    for (int column = 0; column < places.length; column++) {
      int place = places[column];
      if (!cells.next()) {
        throw ragged();
      } else if (cells.unclosed()) {
        return false;
      } else if (place != UNUSED) {
        values.setDouble(place, cells.isNumber(numbers) ? numbers.value() : unusualValue(column));
      } else if (column == table.idColumn()) {
        id = id(column);
        idIsQuoted = cells.quoted();
      }
    }
    while (cells.next()) {
      if (!cells.isEmpty()) {
        throw ragged();
      }
    }
    return true;
  }

  private double unusualValue(int column) {
    String text = cells.text().strip();
    if (table.decimal().parse(text, numbers)) {
      return numbers.value();
    }
    if (!CsvLine.marksMissing(text)) {
      throw error(
          column,
          "holds %s, which is not a number. %s".formatted(Words.quote(text), advice(column, text)));
    }
    Double missing = table.missing();
    if (missing == null) {
      throw error(
          column,
          "%s. Give the read option missing=nan or missing=zero, or leave the column out with columns."
              .formatted(text.isEmpty() ? "is empty" : "holds " + Words.quote(text)));
    }
    return missing;
  }

  private String advice(int column, String text) {
    if (DecimalMark.isNumber(text)) {
      return "Give the read option decimal=point or decimal=comma, and use one mark throughout.";
    }
    if (text.matches("[-+]?\\d[\\d.]*[,;\\h][-+\\d.,;\\h]*")) {
      return "Correct it, or give the read option delimiter if it is several cells.";
    }
    return table.hasIds() || table.width() == 1
        ? "Correct it, or leave the column out with the read option columns."
        : "Correct it, leave the column out with the read option columns, or give id-column=%d."
            .formatted(column);
  }

  private Object id(int column) {
    if (cells.isEmpty()) {
      throw error(column, "holds the ids, but is empty here.");
    }
    if (!table.wholeIds()) {
      try {
        return UTF8String.fromString(CsvLabels.unguard(cells.exactText()));
      } catch (CharacterCodingException e) {
        throw error(
            column,
            "holds %s, which is not %s. Give the read option encoding."
                .formatted(Words.quote(cells.text()), table.file().encoding()));
      }
    }
    Long whole = CsvLabels.asWhole(cells.text());
    if (whole == null) {
      throw error(
          column,
          "holds the id %s, but the first ids are whole numbers. Give the read option id-column=%d:text."
              .formatted(Words.quote(cells.text()), column));
    }
    return whole;
  }

  private GemmGridException ragged() {
    int size = 0;
    cells.reset(lines);
    while (cells.next()) {
      size++;
    }
    return lines.error(
        "%s has %s, but the table has %s."
            .formatted(
                Words.quote(lines.text()),
                Words.count(size, "cell"),
                Words.count(places.length, "column")));
  }

  private GemmGridException error(int column, String problem) {
    return lines.error(ColumnChooser.label(table.names(), column) + " " + problem);
  }
}
