package dev.gemmgrid.runtime.prepare;

import dev.gemmgrid.algorithm.Precision;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.store.SlabLostException;
import dev.gemmgrid.runtime.store.Store;
import dev.gemmgrid.runtime.store.StoreReader;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;

/** Some columns of a store, which tasks read row by row, with changes made on the way. */
record AdjustedRows(Store store, Indices cols, List<Change> changes) implements Serializable {
  /** Few enough to stay in a core's cache. */
  private static final int BLOCK_BYTES = 128 << 10;

  /** Changes a row in place. */
  interface Change extends Serializable {
    void apply(double[] row);
  }

  AdjustedRows then(Change change) {
    return new AdjustedRows(
        store, cols, Stream.concat(changes.stream(), Stream.of(change)).toList());
  }

  int width() {
    return (int) cols.size();
  }

  /** Floats or doubles. */
  ElementType type() {
    return Precision.of(store.type()).sums();
  }

  /** These stored rows, in one reused array. */
  Iterator<double[]> read(Indices rows, TaskContext task) {
    var reader = new StoreReader(store, store.shards(task), "the matrix");
    return new Cursor(reader.tile(rows, cols, type()), rows.size());
  }

  private final class Cursor implements Iterator<double[]> {
    private final Host.Reader tile;
    private final long count;
    private final double[] row = new double[width()];
    private final boolean doubles = type() == ElementType.FP64;
    private final int rowBytes = width() * type().bytes();
    private final int blockRows = Math.max(1, BLOCK_BYTES / Math.max(1, rowBytes));
    private final ByteBuffer block =
        ByteBuffer.allocate(blockRows * rowBytes).order(ByteOrder.nativeOrder());
    private long position;

    Cursor(Host.Reader tile, long count) {
      this.tile = tile;
      this.count = count;
    }

    @Override
    public boolean hasNext() {
      return position < count;
    }

    @Override
    public double[] next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      int start = (int) (position % blockRows) * rowBytes;
      if (start == 0) {
        readBlock();
      }
      for (int col = 0; col < row.length; col++) {
        row[col] =
            doubles
                ? block.getDouble(start + col * Double.BYTES)
                : block.getFloat(start + col * Float.BYTES);
      }
      for (Change change : changes) {
        change.apply(row);
      }
      position++;
      return row;
    }

    private void readBlock() {
      int rows = (int) Math.min(blockRows, count - position);
      try {
        tile.read(position * row.length, block.slice(0, rows * rowBytes));
      } catch (SlabLostException lost) {
        throw lost.toFetchFailure();
      }
    }
  }
}
