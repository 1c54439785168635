package dev.gemmgrid.format.mtx;

import dev.gemmgrid.format.common.DenseRow;
import dev.gemmgrid.format.common.RowReader;
import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** Reads the columns of a general array that start in one split, each to its end. */
final class MatrixMarketColumns implements RowReader {
  private final MatrixMarketLines lines;
  private final long until;
  private final int height;
  private final DenseRow column;

  /** Starts no column once {@code until} data lines of the file are consumed. */
  MatrixMarketColumns(MatrixMarketHeader header, MatrixMarketLines lines, long until) {
    this.lines = lines;
    this.until = until;
    this.height = (int) header.numRows();
    this.column = new DenseRow(height, DataTypes.DoubleType);
  }

  @Override
  public @Nullable InternalRow next() throws IOException {
    while (lines.consumed() % height != 0) {
      if (lines.consumed() >= until || !lines.next()) {
        return null;
      }
    }
    if (lines.consumed() >= until) {
      return null;
    }
    for (int row = 0; row < height; row++) {
      if (!lines.next()) {
        return null;
      }
      column.values().setDouble(row, lines.value());
    }
    return column.row();
  }

  @Override
  public void close() throws IOException {
    lines.close();
  }
}
