package dev.gemmgrid.source.pack;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.rapids.CudfBatch;
import dev.gemmgrid.rapids.Rapids;
import dev.gemmgrid.store.DeviceRoom;
import dev.gemmgrid.store.ShardWriter;
import java.util.Iterator;
import java.util.Objects;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/** Steps through the rows of cuDF tables, each the one field of a Catalyst row, and closes them. */
final class BatchCursor implements RowCursor, DeviceFiller.Batches {
  private final Iterator<InternalRow> tables;
  private final BatchFormat format;
  private final GenericInternalRow id = new GenericInternalRow(1);
  private Rapids.@Nullable Memory memory;
  private @Nullable CudfBatch batch;
  private int row;

  BatchCursor(Iterator<InternalRow> tables, BatchFormat format) {
    this.tables = tables;
    this.format = format;
    TaskCompletionListener cleanUp = task -> closeBatch();
    TaskContext.get().addTaskCompletionListener(cleanUp);
  }

  @Override
  public @Nullable InternalRow next() {
    row++;
    while (batch == null || row >= batch.rows()) {
      closeBatch();
      if (!tables.hasNext()) {
        return null;
      }
      var space = memory().space();
      Object table = ((GenericInternalRow) tables.next()).values()[0];
      batch = CudfBatch.of(table, format.type(), format.idType(), space);
      row = 0;
    }
    id.update(0, batch.id(row));
    return id;
  }

  @Override
  public int width() {
    if (batch().isNull(row)) {
      throw BadRowException.isNull();
    }
    return batch().width(row);
  }

  @Override
  public void copyTo(byte[] slab, int offset) {
    throw new UnsupportedOperationException("Its own filler copies many rows at once");
  }

  @Override
  public Filler filler(ShardWriter writer, @Nullable DeviceRoom room, int width, ElementType type) {
    return new DeviceFiller(this, writer, width * type.bytes(), memory(), format);
  }

  @Override
  public long address() {
    return batch().address(row);
  }

  @Override
  public int denseRows(int most) {
    int index = batch().firstNull(row);
    if (index >= 0) {
      throw format.names() == null
          ? BadRowException.nullAt(index, width())
          : BadRowException.nullIn(format.names().get(index));
    }
    return batch().denseRows(row, most);
  }

  private CudfBatch batch() {
    return Objects.requireNonNull(batch);
  }

  private Rapids.Memory memory() {
    if (memory == null) {
      memory = Rapids.memory(format.standIn());
    }
    return memory;
  }

  private void closeBatch() {
    CudfBatch open = batch;
    batch = null;
    if (open != null) {
      open.close();
    }
  }
}
