package dev.gemmgrid.source.pack;

import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.spark.TaskRdd;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;

/**
 * Rows that arrive on the driver in chunks. Its block manager holds them, and spills them, so they
 * may be larger than its heap. They stay for as long as a task may have to pack them again.
 */
public final class DriverRows {
  private static final long LARGEST_PARTITION_BYTES = 256 << 20;

  private record Chunk(String name, int rows) implements Serializable {}

  private final SparkContext context;
  private final ElementType type;
  private final int width;
  private final Blocks blocks;
  private final List<Chunk> chunks = new ArrayList<>();
  private long bytes;

  public DriverRows(SparkContext context, ElementType type, int width) {
    this.context = context;
    this.type = type;
    this.width = width;
    this.blocks = new Blocks(context);
  }

  /** Takes over whole rows, in native byte order. */
  public void append(byte[] cells, int rows) {
    if (cells.length != (long) rows * width * type.bytes()) {
      throw new IllegalArgumentException(
          cells.length + " bytes are not " + Sizes.shape(rows, width) + " " + type);
    }
    var chunk = new Chunk("rows" + chunks.size(), rows);
    blocks.put(chunk.name, cells);
    chunks.add(chunk);
    bytes += cells.length;
  }

  public PackInput open() {
    long wanted =
        Math.max(context.defaultParallelism(), Sizes.ceilDiv(bytes, LARGEST_PARTITION_BYTES));
    long count = Math.max(1, Math.min(chunks.size(), wanted));
    List<TaskRdd.Task<Chunk[]>> tasks = new ArrayList<>();
    for (long task = 0; task < count; task++) {
      int from = (int) Sizes.shareStart(chunks.size(), task, count);
      int to = (int) Sizes.shareStart(chunks.size(), task + 1, count);
      tasks.add(new TaskRdd.Task<>(chunks.subList(from, to).toArray(Chunk[]::new), null));
    }
    var rdd =
        new TaskRdd<>(
            context,
            "driver rows",
            tasks,
            List.of(),
            InternalRow.class,
            reader(blocks, Blocks.here()));
    return ofChunks(rdd, width, type);
  }

  /** Frees the chunks. */
  public void discard() {
    blocks.removeAll();
  }

  /** From Catalyst rows that are each a {@link #chunk}. */
  public static PackInput ofChunks(RDD<InternalRow> chunks, int width, ElementType type) {
    return new PackInput(chunks, format(width, type), type, null, Axis.positions(width));
  }

  /** Whole rows of cells, in native byte order. */
  public static InternalRow chunk(byte[] cells, int rows) {
    return new GenericInternalRow(new Object[] {cells, rows});
  }

  private static TaskRdd.Work<Chunk[], InternalRow> reader(Blocks blocks, BlockManagerId driver) {
    return (part, task) ->
        List.of(part).stream()
            .<InternalRow>map(
                chunk -> {
                  task.killTaskIfInterrupted();
                  return chunk(load(blocks, driver, chunk.name), chunk.rows);
                })
            .iterator();
  }

  private static byte[] load(Blocks blocks, BlockManagerId driver, String name) {
    try {
      return Blocks.isHere(driver)
          ? Objects.requireNonNull(blocks.get(name), "The driver has lost a part of the array")
          : blocks.fetch(driver, name);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static RowCursor.Format format(int width, ElementType type) {
    return chunks -> new Cursor(chunks, width, width * type.bytes());
  }

  private static final class Cursor implements RowCursor {
    private final Iterator<InternalRow> chunks;
    private final int width;
    private final int rowBytes;
    private byte[] cells = new byte[0];
    private int rows;
    private int row;

    Cursor(Iterator<InternalRow> chunks, int width, int rowBytes) {
      this.chunks = chunks;
      this.width = width;
      this.rowBytes = rowBytes;
    }

    @Override
    public @Nullable InternalRow next() {
      for (row++; row >= rows; row = 0) {
        if (!chunks.hasNext()) {
          return null;
        }
        InternalRow chunk = chunks.next();
        cells = chunk.getBinary(0);
        rows = chunk.getInt(1);
      }
      return InternalRow.empty();
    }

    @Override
    public int width() {
      return width;
    }

    @Override
    public void copyTo(byte[] slab, int offset) {
      System.arraycopy(cells, row * rowBytes, slab, offset, rowBytes);
    }
  }
}
