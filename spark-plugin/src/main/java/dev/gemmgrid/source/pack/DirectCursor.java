package dev.gemmgrid.source.pack;

import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.RawRows;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.store.DeviceRoom;
import dev.gemmgrid.store.ShardWriter;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.Serializable;
import java.util.Iterator;
import java.util.function.Consumer;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.io.IOUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/** Steps through one split of {@link RawRows}. It reads only those that cuFile does not. */
final class DirectCursor implements RowCursor {
  private static final InternalRow NO_ID = InternalRow.empty();

  /** How much of a partition cuFile has read, and why not the rest. */
  record Outcome(int partition, long directBytes, @Nullable String obstacle)
      implements Serializable {}

  private final TaskContext task = TaskContext.get();
  private final Iterator<InternalRow> partition;
  private final boolean evenThroughHost;
  private final Consumer<Outcome> reporter;
  private @Nullable RawRows split;
  private @Nullable DirectFiller direct;
  private @Nullable DataInputStream stream;
  private long row = -1;

  DirectCursor(
      Iterator<InternalRow> partition, boolean evenThroughHost, Consumer<Outcome> reporter) {
    this.partition = partition;
    this.evenThroughHost = evenThroughHost;
    this.reporter = reporter;
  }

  @Override
  public @Nullable InternalRow next() {
    task.killTaskIfInterrupted();
    // The last question makes the partition look at its file again.
    if (++row < split().count() || partition.hasNext()) {
      return NO_ID;
    } else if (direct != null) {
      reporter.accept(new Outcome(task.partitionId(), direct.directBytes(), direct.obstacle()));
    }
    return null;
  }

  @Override
  public int width() {
    return split().width();
  }

  @Override
  public void copyTo(byte[] slab, int offset) {
    read(slab, offset, split().rowBytes());
  }

  @Override
  public boolean hasChecksums() {
    return false;
  }

  @Override
  public @Nullable Filler filler(
      ShardWriter writer, @Nullable DeviceRoom room, int width, ElementType type) {
    var own =
        new DirectFiller(
            split(), writer, room, evenThroughHost, slab -> read(slab, 0, slab.length));
    task.addTaskCompletionListener((TaskCompletionListener) ended -> own.close());
    direct = own;
    return own.tryDeviceSlab() ? own : null;
  }

  private RawRows split() {
    if (split == null) {
      split = RawRows.in(partition.next());
    }
    return split;
  }

  /** The first call reads from the cursor's row on, and each other where the last has ended. */
  private void read(byte[] target, int offset, int bytes) {
    Location location = split().file().location();
    try {
      if (stream == null) {
        FSDataInputStream file = location.open();
        task.addTaskCompletionListener((TaskCompletionListener) ended -> IOUtils.closeStream(file));
        file.seek(split().offset() + row * split().rowBytes());
        stream = new DataInputStream(new BufferedInputStream(file, 1 << 16));
      }
      stream.readFully(target, offset, bytes);
    } catch (IOException e) {
      throw location.cannotRead(e);
    }
  }
}
