package dev.gemmgrid.runtime.store;

import dev.gemmgrid.algorithm.RowLocator;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Indices;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;

/**
 * Reads any rows and columns of a store, in any order. Data has to be copied on its way to a device
 * anyway, so permuting, padding and converting it here costs no further pass.
 */
public final class StoreReader {
  private final Store store;
  private final String name;
  private final List<ShardReader> shards;
  private final RowLocator locator;

  /** A reader whose errors call the matrix {@code name}. */
  public StoreReader(Store store, List<Shard> shards, String name) {
    this.store = store;
    this.name = name;
    this.shards = shards.stream().map(shard -> new ShardReader(store, shard)).toList();
    this.locator = new RowLocator(shards.stream().map(Shard::positions).toList());
  }

  /** The cells of a tile, as {@code type}. Reading throws {@link SlabLostException}. */
  public Host.Reader tile(Indices rows, Indices cols, ElementType type) {
    var cells = new Cells(store.type(), type, name);
    return (firstCell, chunk) -> {
      ByteBuffer target = Cells.nativeOrder(chunk);
      RowSpans.forEach(
          cols,
          firstCell,
          chunk.limit() / type.bytes(),
          (firstRow, count, part, cell) ->
              copyRows(rows.slice(firstRow, firstRow + count), part, cells, target, cell));
    };
  }

  private void copyRows(Indices rows, Indices cols, Cells cells, ByteBuffer target, long start) {
    for (int run = 0; run < rows.runs(); run++) {
      long cell = start + rows.offset(run) * cols.size();
      if (rows.first(run) == Indices.NONE || store.cols() == 0) {
        cells.zero(target, cell, rows.length(run) * cols.size());
        continue;
      }
      long end = rows.first(run) + rows.length(run);
      for (long position = rows.first(run); position < end; ) {
        long copied = copyAdjacent(position, end, cols, cells, target, cell);
        position += copied;
        cell += copied * cols.size();
      }
    }
  }

  /** Copies the rows from {@code position} on that lie together in one slab, and counts them. */
  private long copyAdjacent(
      long position, long end, Indices cols, Cells cells, ByteBuffer target, long cell) {
    RowLocator.Run held = Objects.requireNonNull(locator.find(position), "No shard holds the row");
    ShardReader shard = shards.get(held.list());
    long row = shard.storedRow(held.offset() + position - held.first());
    int slab = shard.slabOf(row);
    long count =
        shard.reordered()
            ? 1
            : Math.min(Math.min(end, held.end()) - position, shard.slabStart(slab + 1) - row);
    ByteBuffer source = Cells.wrap(shard.bytes(slab));
    SegmentIndex index = shard.index(slab);
    int first = (int) (row - shard.slabStart(slab));
    if (index == null && RowSpans.areAll(cols, store.cols())) {
      cells.copy(source, (long) first * store.cols(), target, cell, count * store.cols());
      return count;
    }
    for (int done = 0; done < count; done++) {
      for (int run = 0; run < cols.runs(); run++) {
        long to = cell + done * cols.size() + cols.offset(run);
        if (cols.first(run) == Indices.NONE) {
          cells.zero(target, to, cols.length(run));
        } else if (index == null) {
          cells.copy(
              source,
              (long) (first + done) * store.cols() + cols.first(run),
              target,
              to,
              cols.length(run));
        } else {
          index.forEach(
              first + done,
              cols.first(run),
              cols.length(run),
              (from, skipped, length) -> {
                if (from < 0) {
                  cells.zero(target, to + skipped, length);
                } else {
                  cells.copy(source, from, target, to + skipped, length);
                }
              });
        }
      }
    }
    return count;
  }
}
