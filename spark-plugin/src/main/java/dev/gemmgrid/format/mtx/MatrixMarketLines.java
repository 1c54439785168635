package dev.gemmgrid.format.mtx;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.format.common.Words;
import dev.gemmgrid.format.text.CellScanner;
import dev.gemmgrid.format.text.Delimiter;
import dev.gemmgrid.format.text.LineReader;
import dev.gemmgrid.format.text.NumberParser;
import dev.gemmgrid.format.text.TextFile;
import java.io.Closeable;
import java.io.IOException;

/** The data lines of a Matrix Market file from one split on, counted against its size line. */
final class MatrixMarketLines implements Closeable {
  private final TextFile file;
  private final MatrixMarketHeader header;
  private final LineReader lines;
  private final CellScanner cells;
  private final NumberParser numbers = new NumberParser('.');
  private long consumed;

  /** Starts at an offset that has {@code consumed} data lines before it. */
  MatrixMarketLines(TextFile file, MatrixMarketHeader header, long offset, long consumed)
      throws IOException {
    this.file = file;
    this.header = header;
    this.consumed = consumed;
    this.cells = new CellScanner(Delimiter.BLANKS, file);
    this.lines = file.lines(offset, TextFile.END);
  }

  /** How many data lines of the file there are up to and including this one. */
  long consumed() {
    return consumed;
  }

  /** Moves to the next data line, or returns false if the file ends where it should. */
  boolean next() throws IOException {
    if (consumed > header.stored()) {
      return false; // An earlier split reports the first line too many.
    }
    if (!MatrixMarketHeader.nextDataLine(lines)) {
      if (consumed < header.stored()) {
        throw header.truncated(file, consumed);
      }
      return false;
    }
    if (consumed++ == header.stored()) {
      throw error(
          "the size line declares %s, but there are more."
              .formatted(Words.count(header.stored(), header.item())));
    }
    cells.reset(lines);
    return true;
  }

  /** The line's next cell as an index from 0 along an axis. */
  long index(String axis, long size) {
    double index = number();
    if (!(index >= 1 && index <= (double) size && index == (long) index)) {
      throw error(
          "%s has no %s from 1 to %d. The matrix is %s, and indices start at 1."
              .formatted(
                  Words.quote(lines.text().strip()),
                  axis,
                  size,
                  Words.shape(header.numRows(), header.numCols())));
    }
    return (long) index - 1;
  }

  /** The value that ends the line. */
  double value() {
    double value = header.pattern() ? 1 : number();
    if (cells.next()) {
      throw malformed();
    }
    return value;
  }

  GemmGridException error(String problem) {
    return lines.error(problem);
  }

  @Override
  public void close() throws IOException {
    lines.close();
  }

  private double number() {
    if (!cells.next()) {
      throw malformed();
    } else if (!cells.isNumber(numbers) && !numbers.parse(cells.text())) {
      throw error(Words.quote(cells.text()) + " is not a number.");
    }
    return numbers.value();
  }

  private GemmGridException malformed() {
    String entry = header.pattern() ? "a row and a column" : "a row, a column and a value";
    return error(
        "expected %s, but found %s."
            .formatted(
                header.coordinate() ? entry : "one value", Words.quote(lines.text().strip())));
  }
}
