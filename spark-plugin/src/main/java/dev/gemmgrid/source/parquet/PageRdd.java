package dev.gemmgrid.source.parquet;

import dev.gemmgrid.spark.compat.SparkCompat;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.FilePartition;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a scan, read by copying pages. It has the scan's own partitions, so every row keeps
 * its place, and the scan can take over a file at any row.
 */
final class PageRdd extends RDD<InternalRow> {
  private static final long serialVersionUID = 1L;

  private final SplitReader.Job job;

  PageRdd(SplitReader.Job job) {
    super(job.scan(), SparkCompat.classTag(InternalRow.class));
    this.job = job;
  }

  @Override
  public Partition[] getPartitions() {
    return job.scan().partitions();
  }

  @Override
  public scala.collection.Iterator<InternalRow> compute(Partition partition, TaskContext task) {
    var rows = new Rows(job, (FilePartition) partition, task);
    task.addTaskCompletionListener((TaskCompletionListener) done -> rows.closeSplit());
    return SparkCompat.toScala(rows);
  }

  private static final class Rows implements Iterator<InternalRow> {
    private final SplitReader.Job job;
    private final TaskContext task;
    private final Iterator<PartitionedFile> splits;
    private final PageDecoder.Buffers buffers = new PageDecoder.Buffers();
    private @Nullable SplitReader split;
    private @Nullable InternalRow ready;

    Rows(SplitReader.Job job, FilePartition partition, TaskContext task) {
      this.job = job;
      this.task = task;
      this.splits = List.of(partition.files()).iterator();
    }

    @Override
    public boolean hasNext() {
      while (ready == null && (split != null || splits.hasNext())) {
        task.killTaskIfInterrupted();
        if (split == null) {
          split = new SplitReader(job, splits.next(), buffers, task);
        }
        ready = split.next();
        if (ready == null) {
          closeSplit();
        }
      }
      return ready != null;
    }

    @Override
    public InternalRow next() {
      InternalRow row = hasNext() ? ready : null;
      if (row == null) {
        throw new NoSuchElementException();
      }
      ready = null;
      return row;
    }

    void closeSplit() {
      if (split != null) {
        split.close();
        split = null;
      }
    }
  }
}
