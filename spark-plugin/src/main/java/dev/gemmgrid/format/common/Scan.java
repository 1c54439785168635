package dev.gemmgrid.format.common;

import dev.gemmgrid.spark.compat.SparkCompat;
import java.io.IOException;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/** Turns the splits of files into the partitions of a DataFrame, in their order. */
public final class Scan {
  private Scan() {}

  /** Opens a split inside a task. */
  public interface Opener extends Serializable {
    RowReader open(int split) throws IOException;
  }

  /** A file, and how many splits it has. */
  public record Part(InputFile file, int splits, Opener opener) implements Serializable {}

  private record Split(Part part, int number) implements Serializable {}

  public static Dataset<Row> dataFrame(SparkSession session, List<Part> parts, StructType schema) {
    List<Split> splits =
        parts.stream()
            .flatMap(part -> IntStream.range(0, part.splits).mapToObj(i -> new Split(part, i)))
            .toList();
    JavaRDD<InternalRow> rows =
        tasks(session, splits.size()).flatMap(index -> rows(splits.get(index)));
    return SparkCompat.dataFrame(session, rows.rdd(), schema);
  }

  /** The numbers from 0 to before {@code count}, one a partition. */
  public static JavaRDD<Integer> tasks(SparkSession session, int count) {
    return JavaSparkContext.fromSparkContext(session.sparkContext())
        .parallelize(IntStream.range(0, count).boxed().toList(), count);
  }

  private static Iterator<InternalRow> rows(Split split) {
    InputFile file = split.part.file;
    return InputFile.guard(
        () -> rows(file.location(), split.part.opener, split.number), List.of(file));
  }

  private static Iterator<InternalRow> rows(Location file, Opener opener, int split) {
    TaskContext task = TaskContext.get();
    RowReader reader;
    try {
      reader = opener.open(split);
    } catch (IOException e) {
      throw file.cannotRead(e);
    }
    TaskCompletionListener closer =
        finished -> {
          try {
            reader.close();
          } catch (IOException e) {
            throw file.cannotRead(e);
          }
        };
    task.addTaskCompletionListener(closer);
    return new Iterator<>() {
      private @Nullable InternalRow pending;
      private boolean ended;

      @Override
      public boolean hasNext() {
        if (pending == null && !ended) {
          task.killTaskIfInterrupted();
          try {
            pending = reader.next();
          } catch (IOException e) {
            throw file.cannotRead(e);
          }
          ended = pending == null;
        }
        return !ended;
      }

      @Override
      public InternalRow next() {
        InternalRow row = hasNext() ? pending : null;
        if (row == null) {
          throw new NoSuchElementException();
        }
        pending = null;
        return row;
      }
    };
  }
}
