package dev.gemmgrid.source.parquet;

import java.io.Closeable;
import java.io.IOException;
import java.util.Iterator;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.jspecify.annotations.Nullable;

/** The rows of the row groups in one split of a file. */
final class SplitRows implements Closeable {
  private final int presentLevel;
  private final Iterator<ListColumn.Chunk> chunks;
  private final int valueBytes;
  private final PageDecoder.Buffers buffers;
  private final FileBytes file;
  private @Nullable ChunkRows rows;

  SplitRows(PartitionedFile split, ListSource source, PageDecoder.Buffers buffers)
      throws IOException {
    ListColumn column = source.columnOf(split);
    this.presentLevel = column.presentLevel();
    this.chunks = column.chunks().iterator();
    this.valueBytes = source.type().bytes();
    this.buffers = buffers;
    this.file = new FileBytes(split.toPath(), source.settings().get());
  }

  /** Points {@code row} to the next values, unless there are no more. */
  boolean next(FlatRow row) throws IOException {
    while (rows == null || !rows.next(row)) {
      if (!chunks.hasNext()) {
        return false;
      }
      ListColumn.Chunk chunk = chunks.next();
      var pages = new PageDecoder(file, chunk.metadata(), presentLevel, valueBytes, buffers);
      rows = new ChunkRows(pages, chunk.rows(), valueBytes, buffers.row);
    }
    return true;
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
