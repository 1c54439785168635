package dev.gemmgrid.source.parquet;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.spark.compat.SeqOverrides;
import dev.gemmgrid.spark.compat.SparkCompat;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import org.apache.spark.Dependency;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.FilePartition;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/**
 * The rows of a scan, each a {@link RowInFile}. At any obstacle it throws a {@link
 * GemmGridException}. The rows are then to be copied, which tells bad input from the merely
 * unusual.
 */
final class InPlaceRdd extends RDD<InternalRow> implements SeqOverrides {
  private static final long serialVersionUID = 1L;

  private final transient Partition[] splits;
  private final ListSource source;

  /** With the scan's own partitions, so that every row keeps its place. */
  InPlaceRdd(SparkContext context, Partition[] splits, ListSource source) {
    // The other constructor takes a Seq. This parent is dropped by getDependencies.
    super(
        context.emptyRDD(SparkCompat.classTag(InternalRow.class)),
        SparkCompat.classTag(InternalRow.class));
    this.splits = splits;
    this.source = source;
  }

  @Override
  public Partition[] getPartitions() {
    return splits;
  }

  @Override
  public Seq<Dependency<?>> getDependencies() {
    return SparkCompat.seq(List.of());
  }

  @Override
  public Seq<String> getPreferredLocations(Partition partition) {
    return SparkCompat.seq(List.of());
  }

  @Override
  public scala.collection.Iterator<InternalRow> compute(Partition partition, TaskContext task) {
    var rows = new Rows(source, (FilePartition) partition, task);
    task.addTaskCompletionListener((TaskCompletionListener) done -> rows.closeIds());
    return SparkCompat.toScala(rows);
  }

  private static final class Rows implements Iterator<InternalRow> {
    private final ListSource source;
    private final TaskContext task;
    private final Iterator<PartitionedFile> splits;
    private final PageDecoder.Buffers buffers = new PageDecoder.Buffers();
    private final Allowance allowance = new Allowance();
    private final RowInFile row = new RowInFile();
    private @Nullable SplitIds ids;
    private long left;
    private boolean ready;

    Rows(ListSource source, FilePartition partition, TaskContext task) {
      this.source = source;
      this.task = task;
      this.splits = List.of(partition.files()).iterator();
    }

    @Override
    public boolean hasNext() {
      try {
        ready = ready || advance();
        return ready;
      } catch (NotCopyableException | DamageException | IOException obstacle) {
        throw new GemmGridException(String.valueOf(obstacle.getMessage()), obstacle);
      }
    }

    @Override
    public InternalRow next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      ready = false;
      return row;
    }

    private boolean advance() throws IOException {
      while (left == 0) {
        if (ids != null) {
          ids.requireEnd();
        }
        closeIds();
        if (!splits.hasNext()) {
          return false;
        }
        task.killTaskIfInterrupted();
        enter(splits.next());
      }
      Objects.requireNonNull(ids).giveNextTo(row);
      left--;
      return true;
    }

    private void enter(PartitionedFile split) throws IOException {
      SplitMap map = SplitMap.of(split, source, buffers, allowance);
      row.enter(map);
      left = map.rows();
      ids = new SplitIds(source, split, task);
    }

    void closeIds() {
      SplitIds open = ids;
      ids = null;
      try {
        if (open != null) {
          open.close();
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
