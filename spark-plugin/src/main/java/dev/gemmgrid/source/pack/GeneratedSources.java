package dev.gemmgrid.source.pack;

import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.spark.TaskRdd;
import dev.gemmgrid.store.Literal;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;

/** Sources that need no DataFrame: the driver's arrays, random numbers and ones. */
public final class GeneratedSources {
  private static final long LOCAL_PARTITION_BYTES = 512 << 10;
  private static final long SMALLEST_RANDOM_PARTITION_BYTES = 1 << 20;
  private static final long LARGEST_RANDOM_PARTITION_BYTES = 256 << 20;

  private interface Range<I> {
    I of(long from, long to);
  }

  private GeneratedSources() {}

  /** From arrays of {@code type}, which travel with the tasks. */
  public static PackInput local(SparkContext context, UnsafeArrayData[] rows, ElementType type) {
    long bytes = Arrays.stream(rows).mapToLong(UnsafeArrayData::getSizeInBytes).sum();
    var tasks =
        tasks(
            rows.length,
            Sizes.ceilDiv(bytes, LOCAL_PARTITION_BYTES),
            (from, to) -> Arrays.copyOfRange(rows, (int) from, (int) to));
    var rdd =
        new TaskRdd<>(
            context,
            "local rows",
            tasks,
            List.of(),
            InternalRow.class,
            (part, task) -> Arrays.stream(part).map(GeneratedSources::row).iterator());
    return new PackInput(rdd, Formats.array(type), type, null, null);
  }

  /** Uniform in [-1, 1). A row depends on the seed and its position, not on the cluster. */
  public static PackInput random(SparkContext context, long rows, int cols, long seed) {
    long bytes = rows * cols * Double.BYTES;
    long partitions =
        Math.max(
            Sizes.ceilDiv(bytes, LARGEST_RANDOM_PARTITION_BYTES),
            Math.min(context.defaultParallelism(), bytes / SMALLEST_RANDOM_PARTITION_BYTES));
    long firstSeed = new SplittableRandom(seed).nextLong();
    var rdd =
        new TaskRdd<>(
            context,
            "random rows",
            tasks(rows, partitions, (from, to) -> new long[] {from, to}),
            List.of(),
            InternalRow.class,
            (range, task) ->
                LongStream.range(range[0], range[1])
                    .mapToObj(position -> randomRow(firstSeed + position, cols))
                    .iterator());
    return new PackInput(
        rdd, Formats.array(ElementType.FP64), ElementType.FP64, null, Axis.positions(cols));
  }

  /** From cells that travel with one task. */
  public static PackInput literal(SparkContext context, Literal cells) {
    var rdd =
        new TaskRdd<>(
            context,
            "local rows",
            List.of(new TaskRdd.Task<>(cells, null)),
            List.of(),
            InternalRow.class,
            (all, task) -> {
              byte[] bytes =
                  all.read(Indices.range(0, all.rows()), Indices.range(0, all.cols()), all.type());
              return List.of(DriverRows.chunk(bytes, (int) all.rows())).iterator();
            });
    return DriverRows.ofChunks(rdd, cells.cols(), cells.type());
  }

  private static InternalRow randomRow(long seed, int cols) {
    var random = new SplittableRandom(seed).split();
    double[] values = new double[cols];
    Arrays.setAll(values, col -> 2 * random.nextDouble() - 1);
    return row(UnsafeArrayData.fromPrimitiveArray(values));
  }

  private static InternalRow row(UnsafeArrayData values) {
    return new GenericInternalRow(new Object[] {values});
  }

  private static <I extends Serializable> List<TaskRdd.Task<I>> tasks(
      long rows, long wanted, Range<I> range) {
    int count = (int) Math.max(1, Math.min(rows, wanted));
    return IntStream.range(0, count)
        .mapToObj(
            i -> range.of(Sizes.shareStart(rows, i, count), Sizes.shareStart(rows, i + 1L, count)))
        .map(input -> new TaskRdd.Task<>(input, null))
        .toList();
  }
}
