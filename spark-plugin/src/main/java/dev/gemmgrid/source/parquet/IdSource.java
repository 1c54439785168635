package dev.gemmgrid.source.parquet;

import dev.gemmgrid.spark.compat.SparkCompat;
import java.io.IOException;
import java.io.Serializable;
import java.util.Iterator;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.FilePartition;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/** Where the ids of copied rows come from. */
interface IdSource extends Serializable {
  /** The ids of one split, as Spark represents them. */
  interface Cursor {
    boolean hasNext() throws IOException;

    @Nullable Object next();

    default void close() throws IOException {}
  }

  Cursor open(PartitionedFile split, Configuration settings, TaskContext task) throws IOException;

  /** Spark's reader of one split. It closes itself, at the latest with the task. */
  static Iterator<InternalRow> read(
      RDD<InternalRow> scan, PartitionedFile split, TaskContext task) {
    var alone = new FilePartition(task.partitionId(), new PartitionedFile[] {split});
    return SparkCompat.toJava(scan.iterator(alone, task));
  }

  /** Spark's own scan of only the ids, which may be of any type, and computed. */
  record Scanned(RDD<InternalRow> scan, DataType type) implements IdSource {
    static Scanned of(Dataset<Row> ids) {
      RDD<InternalRow> scan = ids.queryExecution().toRdd();
      scan.partitions(); // In a task, an RDD knows its parents only if the driver has asked.
      return new Scanned(scan, ids.schema().fields()[0].dataType());
    }

    @Override
    public Cursor open(PartitionedFile split, Configuration settings, TaskContext task) {
      Iterator<InternalRow> rows = read(scan, split, task);
      return new Cursor() {
        @Override
        public boolean hasNext() {
          return rows.hasNext();
        }

        @Override
        public @Nullable Object next() {
          InternalRow row = rows.next();
          return row.isNullAt(0) ? null : row.get(0, type);
        }
      };
    }
  }
}
