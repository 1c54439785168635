package dev.gemmgrid.source.parquet;

import static dev.gemmgrid.source.parquet.DamageException.check;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.store.FilePage;
import dev.gemmgrid.store.FileStamp;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.execution.datasources.PartitionedFile;

/** Where the values of one split of a local file lie, and the rows that its levels make of them. */
final class SplitMap {
  private final FileStamp file;
  private final int valueBytes;
  private final List<FilePage> pages = new ArrayList<>();
  private long rows;
  private long width;
  private long valuesInRow;

  private SplitMap(FileStamp file, int valueBytes) {
    this.file = file;
    this.valueBytes = valueBytes;
  }

  /** Throws {@link NotCopyableException} if the values are better copied. */
  static SplitMap of(
      PartitionedFile split, ListSource source, PageDecoder.Buffers buffers, Allowance allowance)
      throws IOException {
    ElementType type = source.type();
    // First, so that any later change shows.
    var map = new SplitMap(FileStamp.of(Path.of(split.pathUri().getPath())), type.bytes());
    ListColumn column = source.columnOf(split);
    column.chunks().forEach(chunk -> allowance.addValues(chunk.valueBytes(type)));
    try (var bytes = new FileBytes(split.toPath(), source.settings().get())) {
      if (!bytes.isLocal()) {
        throw new NotCopyableException("a file is not local");
      }
      for (ListColumn.Chunk chunk : column.chunks()) {
        map.add(
            new PageDecoder(bytes, chunk.metadata(), column.presentLevel(), type.bytes(), buffers),
            chunk.rows(),
            allowance);
      }
    }
    return map;
  }

  FileStamp file() {
    return file;
  }

  List<FilePage> pages() {
    return pages;
  }

  long rows() {
    return rows;
  }

  int width() {
    return (int) width;
  }

  private void add(PageDecoder chunk, long chunkRows, Allowance allowance) throws IOException {
    long expected = rows + chunkRows;
    for (Page page = chunk.nextInPlace(); page != null; page = chunk.nextInPlace()) {
      pages.add(page.leave(file, allowance));
      countRows(page.repetition);
    }
    endRow();
    check(rows == expected, ChunkRows.MISCOUNTED);
  }

  private void countRows(Runs repetition) {
    int continued = repetition.skipWhile(1);
    check(continued == 0 || valuesInRow > 0, "a row has no start");
    valuesInRow += continued;
    while (!repetition.isEmpty()) {
      endRow();
      check(repetition.next() == 0, "a row has no start");
      valuesInRow = 1L + repetition.skipWhile(1);
    }
  }

  private void endRow() {
    if (valuesInRow == 0) {
      return;
    } else if ((rows > 0 && valuesInRow != width) || valuesInRow * valueBytes > Scratch.MAX_BYTES) {
      throw new NotCopyableException("a row is ragged or too long");
    }
    width = valuesInRow;
    valuesInRow = 0;
    rows++;
  }
}
