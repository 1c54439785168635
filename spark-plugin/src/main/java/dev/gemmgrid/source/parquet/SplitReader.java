package dev.gemmgrid.source.parquet;

import dev.gemmgrid.GemmGridException;
import java.io.EOFException;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.Iterator;
import org.apache.hadoop.fs.ChecksumException;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.jspecify.annotations.Nullable;

/**
 * Reads one split of a file: the values from its pages, and the ids beside them. From the first row
 * that cannot be copied, Spark's reader reads both.
 */
final class SplitReader {
  /** What all splits share. {@code scan} is Spark's reader of whole rows. */
  record Job(ListSource source, RDD<InternalRow> scan, Outcomes outcomes) implements Serializable {}

  private final Job job;
  private final PartitionedFile split;
  private final PageDecoder.Buffers buffers;
  private final TaskContext task;
  private final FlatRow row;
  private final SplitIds ids;
  private @Nullable SplitRows values;
  private @Nullable Iterator<InternalRow> rest;
  private long copied;

  SplitReader(Job job, PartitionedFile split, PageDecoder.Buffers buffers, TaskContext task) {
    this.job = job;
    this.split = split;
    this.buffers = buffers;
    this.task = task;
    this.row = new FlatRow(job.source.type());
    this.ids = new SplitIds(job.source, split, task);
  }

  /** Null at the end. */
  @Nullable InternalRow next() {
    if (rest == null) {
      try {
        return copy();
      } catch (NotCopyableException obstacle) {
        rest = handOver(String.valueOf(obstacle.getMessage()));
      } catch (DamageException | EOFException | ChecksumException damage) {
        throw new GemmGridException(
            "%s is damaged or truncated: %s.".formatted(split.toPath(), damage.getMessage()),
            damage);
      } catch (IOException | SecurityException e) {
        // Spark's reader may have credentials that Hadoop's API lacks, or else says what is wrong.
        rest = handOver("direct access to a file failed (" + e.getClass().getSimpleName() + ")");
      }
    }
    return rest.hasNext() ? rest.next() : null;
  }

  /** Spark's reader, past the rows that have been copied. */
  private Iterator<InternalRow> handOver(String obstacle) {
    job.outcomes.add(split, obstacle);
    Iterator<InternalRow> rows = IdSource.read(job.scan, split, task);
    for (long skipped = 0; skipped < copied && rows.hasNext(); skipped++) {
      rows.next();
    }
    return rows;
  }

  private @Nullable InternalRow copy() throws IOException {
    if (values == null) {
      values = new SplitRows(split, job.source, buffers);
    }
    if (!values.next(row)) {
      ids.requireEnd();
      job.outcomes.add(split, null);
      return null;
    }
    ids.giveNextTo(row);
    copied++;
    return row;
  }

  void close() {
    try (SplitRows unused = values) {
      ids.close();
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot close " + split.toPath(), e);
    }
  }
}
