package dev.gemmgrid.store;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Fills one chunk of a tile, on one thread, from slabs or straight from files. */
final class ChunkFiller implements AutoCloseable {
  /** Shorter stretches of a file are not worth a read each, so it is read a slab at a time. */
  private static final int SHORTEST_READ_BYTES = 1 << 10;

  /** Whether a tile is read straight from files, if its shard has its rows in order, or not. */
  record Straight(boolean inOrder, boolean reordered) {
    static Straight of(Store store, Indices rows, Indices cols, ElementType type) {
      long shortest = type == store.type() ? SHORTEST_READ_BYTES / type.bytes() : Long.MAX_VALUE;
      boolean eachRow = cols.size() / Math.max(1, cols.runs()) >= shortest;
      boolean inBulk =
          RowSpans.areAll(cols, store.cols())
              && rows.size() / Math.max(1, rows.runs()) * cols.size() >= shortest;
      return new Straight(eachRow || inBulk, eachRow);
    }
  }

  /** Copies a stretch of stored cells into the chunk. */
  private interface Copier {
    void copy(long from, long to, long length);
  }

  private final Store store;
  private final Cells cells;
  private final Straight straight;
  private final ByteBuffer chunk;
  private final OpenFile files = new OpenFile();

  ChunkFiller(Store store, Cells cells, Straight straight, ByteBuffer chunk) {
    this.store = store;
    this.cells = cells;
    this.straight = straight;
    this.chunk = Cells.nativeOrder(chunk);
  }

  void zero(long cell, long count) {
    cells.zero(chunk, cell, count);
  }

  /** Copies some columns of stored rows that lie together in one slab. */
  void copy(ShardReader shard, int slab, long firstRow, long rows, Indices cols, long cell) {
    if (shard.isInFiles() && (shard.reordered() ? straight.reordered : straight.inOrder)) {
      FileRows source = shard.fileRows();
      int size = store.type().bytes();
      Copier copier =
          (from, to, length) ->
              source.read(from * size, chunk.slice((int) to * size, (int) length * size), files);
      copyRows(copier, null, firstRow, rows, cols, cell);
    } else {
      ByteBuffer source = Cells.wrap(shard.bytes(slab));
      Copier copier = (from, to, length) -> cells.copy(source, from, chunk, to, length);
      copyRows(copier, shard.index(slab), firstRow - shard.slabStart(slab), rows, cols, cell);
    }
  }

  @Override
  public void close() {
    files.close();
  }

  private void copyRows(
      Copier copier, @Nullable SegmentIndex index, long first, long rows, Indices cols, long cell) {
    if (index == null && RowSpans.areAll(cols, store.cols())) {
      copier.copy(first * store.cols(), cell, rows * store.cols());
      return;
    }
    for (int done = 0; done < rows; done++) {
      for (int run = 0; run < cols.runs(); run++) {
        long to = cell + done * cols.size() + cols.offset(run);
        if (cols.first(run) == Indices.NONE) {
          zero(to, cols.length(run));
        } else if (index == null) {
          copier.copy((first + done) * store.cols() + cols.first(run), to, cols.length(run));
        } else {
          index.forEach(
              (int) first + done,
              cols.first(run),
              cols.length(run),
              (from, skipped, length) -> {
                if (from < 0) {
                  zero(to + skipped, length);
                } else {
                  copier.copy(from, to + skipped, length);
                }
              });
        }
      }
    }
  }
}
