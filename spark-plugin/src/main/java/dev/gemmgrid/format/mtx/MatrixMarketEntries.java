package dev.gemmgrid.format.mtx;

import dev.gemmgrid.format.common.RowReader;
import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Reads a coordinate file, or an array that stores one triangle, as entries with their mirrors. */
final class MatrixMarketEntries implements RowReader {
  static final StructType SCHEMA =
      new StructType()
          .add("row", DataTypes.LongType, false)
          .add("col", DataTypes.LongType, false)
          .add("value", DataTypes.DoubleType, false);

  private final MatrixMarketHeader header;
  private final MatrixMarketLines lines;
  private final long until;
  private final UnsafeRow entry = UnsafeRow.createFromByteArray(4 * Long.BYTES, 3);
  private long row;
  private long col;
  private double value;
  private boolean mirrorIsNext;
  private int triangle;

  /** Reads until {@code until} data lines of the file are consumed. */
  MatrixMarketEntries(MatrixMarketHeader header, MatrixMarketLines lines, long until) {
    this.header = header;
    this.lines = lines;
    this.until = until;
    if (!header.coordinate()) {
      row = firstRow(0) + lines.consumed() - 1;
    }
  }

  @Override
  public @Nullable InternalRow next() throws IOException {
    if (mirrorIsNext) {
      mirrorIsNext = false;
      return entry(col, row, header.skew() ? -value : value);
    }
    if (lines.consumed() >= until || !lines.next()) {
      return null;
    }
    if (header.coordinate()) {
      row = lines.index("row", header.numRows());
      col = lines.index("column", header.numCols());
    } else {
      row++;
      while (row >= header.numRows()) {
        row += firstRow(++col) - header.numRows();
      }
    }
    value = lines.value();
    if (header.mirrored()) {
      checkTriangle();
      mirrorIsNext = row != col;
    }
    return entry(row, col, value);
  }

  @Override
  public void close() throws IOException {
    lines.close();
  }

  /** Where an array's stored triangle starts in a column. */
  private long firstRow(long column) {
    return header.skew() ? column + 1 : column;
  }

  private void checkTriangle() {
    int side = Long.signum(row - col);
    if (side == 0 && header.skew() && value != 0) {
      throw lines.error("a skew-symmetric matrix has zeros on its diagonal, not " + value + ".");
    }
    // Mirroring a file that lists both triangles would double its numbers.
    if (side * triangle < 0) {
      throw lines.error(
          "a %s file stores one triangle, but this one has entries in both. If it lists the whole matrix, its banner must say general."
              .formatted(header.symmetry()));
    }
    if (side != 0) {
      triangle = side;
    }
  }

  private InternalRow entry(long first, long second, double number) {
    entry.setLong(0, first);
    entry.setLong(1, second);
    entry.setDouble(2, number);
    return entry;
  }
}
