package dev.gemmgrid.source.parquet;

import static dev.gemmgrid.source.parquet.DamageException.check;

import java.io.IOException;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.jspecify.annotations.Nullable;

/** Pairs the ids of one split, if it has any, with its rows. The first row opens them. */
final class SplitIds {
  private final ListSource source;
  private final PartitionedFile split;
  private final TaskContext task;
  private IdSource.@Nullable Cursor ids;

  SplitIds(ListSource source, PartitionedFile split, TaskContext task) {
    this.source = source;
    this.split = split;
    this.task = task;
  }

  void giveNextTo(InternalRow row) throws IOException {
    if (source.ids() == null) {
      return;
    }
    if (ids == null) {
      ids = source.ids().open(split, source.settings().get(), task);
    }
    check(ids.hasNext(), "it has more rows than ids");
    row.update(0, ids.next());
  }

  /** After the last row. */
  void requireEnd() throws IOException {
    check(ids == null || !ids.hasNext(), "it has more ids than rows");
  }

  void close() throws IOException {
    if (ids != null) {
      ids.close();
    }
  }
}
