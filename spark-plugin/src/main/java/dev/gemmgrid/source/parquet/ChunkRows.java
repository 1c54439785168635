package dev.gemmgrid.source.parquet;

import static dev.gemmgrid.source.parquet.DamageException.check;

import java.io.IOException;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** Cuts the pages of a column chunk into rows. */
final class ChunkRows {
  static final String MISCOUNTED =
      "a row group does not have the number of rows that the footer gives";

  private final PageDecoder pages;
  private final int valueBytes;
  private final Scratch gathered;
  private @Nullable Page page;
  private long rowsLeft;

  ChunkRows(PageDecoder pages, long rows, int valueBytes, Scratch gathered) throws IOException {
    this.pages = pages;
    this.valueBytes = valueBytes;
    this.gathered = gathered;
    this.rowsLeft = rows;
    this.page = pages.next();
  }

  /** Points {@code row} to the next values, unless there are no more. */
  boolean next(FlatRow row) throws IOException {
    Page current = page;
    check((current == null) == (rowsLeft == 0), MISCOUNTED);
    if (current == null) {
      return false;
    }
    rowsLeft--;
    check(current.repetition.next() == 0, "a row has no start");
    int count = 1 + current.repetition.skipWhile(1);
    if (current.isPlain() && !current.repetition.isEmpty()) {
      current.lend(count, row);
    } else {
      gather(current, count, row);
    }
    return true;
  }

  /** Only the next page can tell whether the last row of this one goes on, and it overwrites it. */
  private void gather(Page first, int firstCount, FlatRow row) throws IOException {
    Page current = first;
    int count = firstCount;
    int width = 0;
    byte[] bytes;
    do {
      bytes = gathered.extend(((long) width + count) * valueBytes);
      current.copy(count, bytes, width * valueBytes);
      width += count;
      if (!current.repetition.isEmpty()) {
        break;
      }
      current = pages.next();
      count = current == null ? 0 : current.repetition.skipWhile(1);
    } while (current != null);
    page = current;
    row.pointTo(bytes, Platform.BYTE_ARRAY_OFFSET, width);
  }
}
