package dev.gemmgrid.store;

import dev.gemmgrid.metrics.PackMeter;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.spark.JobNames;
import dev.gemmgrid.spark.RecordShuffle;
import dev.gemmgrid.spark.RecordShuffle.Entry;
import dev.gemmgrid.spark.TaskRdd;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;

/** The stage that gives slabs of their own to rows that were left in their files. */
public final class SlabCopy {
  private SlabCopy() {}

  /** The same rows at the same positions. */
  public static Stored of(SparkContext context, Store inFiles, long slabLimit) {
    Partitions partitions = Objects.requireNonNull(inFiles.partitions());
    var blocks = new Blocks(context);
    var meter = new PackMeter(context);
    var tasks =
        new TaskRdd<>(
            context,
            "copy",
            TaskRdd.numbered(partitions.count()),
            List.of(inFiles.handles()),
            Entry.class,
            (partition, task) -> {
              var writer = new ShardWriter(blocks, slabLimit, task);
              Shard shard = copy(inFiles, writer, task);
              meter.add(writer.storedBytes());
              return List.of(new Entry(RecordShuffle.Channel.HANDLES, shard)).iterator();
            });
    RecordShuffle handles =
        JobNames.during(context, "copy into slabs", () -> new RecordShuffle(tasks, 1));
    var store =
        new Store(blocks, handles, inFiles.type(), inFiles.rows(), inFiles.cols(), partitions);
    try {
      List<Shard[]> shards =
          TaskRdd.ask(
              context,
              "copy summary",
              TaskRdd.numbered(1),
              List.of(handles),
              Shard[].class,
              (unused, task) -> Store.readHandles(handles, task).toArray(Shard[]::new));
      meter.finish();
      return new Stored(store, Stream.of(shards.get(0)).map(partitions::place).toList());
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      blocks.removeAll();
      throw failure;
    }
  }

  private static Shard copy(Store inFiles, ShardWriter writer, TaskContext task) {
    int partition = task.partitionId();
    Shard shard =
        inFiles
            .handles()
            .read(RecordShuffle.Channel.HANDLES, partition, partition + 1, Shard.class, task)
            .get(0);
    Objects.requireNonNull(inFiles.partitions()).requireUnchanged(partition, shard.checksum());
    var reader = new ShardReader(inFiles, shard);
    Indices slabEnds = shard.contents().slabEnds();
    try {
      for (int slab = 0; slab < slabEnds.size(); slab++) {
        task.killTaskIfInterrupted();
        writer.putSlab(slab, reader.readFromFiles(slab), new SegmentIndex(0));
      }
      if (reader.reordered()) {
        writer.putOrder(reader.order());
      }
    } catch (SlabLostException lost) {
      throw lost.toFetchFailure();
    }
    reader.checks().forEach(Runnable::run);
    return writer.shard(shard.positions(), slabEnds, null, shard.checksum(), null);
  }
}
