package dev.gemmgrid.exec.entries;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.cluster.Application;
import dev.gemmgrid.cluster.Cluster;
import dev.gemmgrid.config.Options;
import dev.gemmgrid.config.Settings;
import dev.gemmgrid.exec.job.RankStats;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Timeline;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.spark.RecordShuffle;
import dev.gemmgrid.spark.TaskRdd;
import dev.gemmgrid.spark.ThisJvm;
import dev.gemmgrid.store.Shard;
import dev.gemmgrid.store.ShardWriter;
import dev.gemmgrid.store.SlabLostException;
import dev.gemmgrid.store.Store;
import dev.gemmgrid.store.Stored;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.jspecify.annotations.Nullable;

/** Runs the stages of one step on entries. Closing it frees what they stored only on the way. */
public final class EntryStages implements AutoCloseable {
  /** A strip has an entry for so many bytes of a full slab, so that its arrays stay small. */
  private static final int SLAB_BYTES_AN_ENTRY = 256;

  /** Each core gets up to so many tasks, as long as each is left enough strips. */
  private static final int MOST_TASKS_A_CORE = 4;

  private static final int STRIPS_A_TASK = 128;
  private static final int FIXED_BYTES_AN_ENTRY = 32;

  /** What a task stores. It gives null if it finds that the step cannot run on entries. */
  interface Work extends Serializable {
    @Nullable Shard write(List<Strip> strips, ShardWriter writer, TaskContext task);
  }

  record Share(List<Strip> strips) implements Serializable {}

  /** Where the tasks of a stage store their rows. */
  record Target(Blocks blocks, long slabBytes, ElementType type, long rows, int cols)
      implements Serializable {
    /** In a task. */
    Iterator<RecordShuffle.Entry> fill(
        TaskContext task, Function<ShardWriter, @Nullable Shard> work) {
      long start = System.nanoTime();
      Shard shard = reading(() -> work.apply(new ShardWriter(blocks, slabBytes, task)));
      var stats =
          new RankStats(
              task.partitionId(),
              ThisJvm.executorId(),
              ThisJvm.executorId(),
              "CPU",
              (System.nanoTime() - start) / 1e9,
              new Timeline(List.of()),
              new RankStats.Work(0, 0, 0, 0, 0),
              0,
              0,
              Map.of());
      var report = new RecordShuffle.Entry(RecordShuffle.Channel.REPORTS, stats);
      return shard == null
          ? List.of(report).iterator()
          : List.of(report, new RecordShuffle.Entry(RecordShuffle.Channel.HANDLES, shard))
              .iterator();
    }
  }

  final SparkContext context;
  private final long slabBytes;
  private final List<Store> interim = new ArrayList<>();
  private List<RankStats> lastTasks = List.of();

  public EntryStages(Options options) {
    context = options.session().sparkContext();
    slabBytes = options.get(Settings.SLAB_BYTES);
  }

  /** What each task of the last stage did. */
  public List<RankStats> lastTasks() {
    return lastTasks;
  }

  /** In a task, which then has Spark make a lost slab again. */
  static <T extends @Nullable Object> T reading(Supplier<T> work) {
    try {
      return work.get();
    } catch (SlabLostException lost) {
      throw lost.toFetchFailure();
    }
  }

  /** In a task, before it makes the arrays that are as long as an axis, however few its entries. */
  static void requireHeap(double bytes) {
    double heap = (double) Runtime.getRuntime().maxMemory();
    if (bytes > heap / 2) {
      throw new GemmGridException(
          "A task on entries needs %s for the columns alone, and may take half of a heap of %s. Raise the executors' memory, or select fewer columns."
              .formatted(Sizes.bytes(bytes), Sizes.bytes(heap)));
    }
  }

  double stripWeight() {
    return Math.max(1, (double) slabBytes / SLAB_BYTES_AN_ENTRY);
  }

  /**
   * Deals strips to tasks of about one weight, near the rows of an input.
   *
   * @param fixedBytes what each takes whatever its strips, and so must have the entries to pay for
   */
  List<TaskRdd.Task<Share>> tasks(List<Strip> strips, StepInput near, double fixedBytes) {
    double least = Math.max(stripWeight(), fixedBytes / FIXED_BYTES_AN_ENTRY);
    double weight = Strip.all(strips).weight();
    double cores = context.defaultParallelism();
    double waves = Math.floor(weight / cores / STRIPS_A_TASK / stripWeight());
    double count = cores * Math.max(1, Math.min(MOST_TASKS_A_CORE, waves));
    return placed(Strip.grouped(strips, Math.max(least, weight / count)), near);
  }

  List<TaskRdd.Task<Share>> placed(List<List<Strip>> shares, StepInput near) {
    Cluster cluster = Application.of(context).cluster();
    Function<Long, @Nullable Shard> holders = Strip.holders(near);
    List<TaskRdd.Task<Share>> tasks = new ArrayList<>();
    for (List<Strip> share : shares) {
      Strip all = Strip.all(share);
      Shard shard = holders.apply((all.from() + all.to()) / 2);
      String location =
          shard == null
              ? null
              : cluster.location(shard.origin().place().host(), shard.executorId());
      tasks.add(new TaskRdd.Task<>(new Share(share), location));
    }
    return tasks;
  }

  Target target(ElementType type, long rows, int cols) {
    return new Target(Application.of(context).newBlocks(), slabBytes, type, rows, cols);
  }

  /** Null if a task has found that the step cannot run on entries. */
  @Nullable Stored run(
      Target target, List<TaskRdd.Task<Share>> tasks, List<StepInput> inputs, Work work) {
    return run(
        target,
        new TaskRdd<>(
            context,
            "work on entries",
            tasks,
            StepInput.handles(inputs),
            RecordShuffle.Entry.class,
            (share, task) -> target.fill(task, writer -> work.write(share.strips, writer, task))));
  }

  @Nullable Stored run(Target target, RDD<RecordShuffle.Entry> tasks) {
    var handles = new RecordShuffle(tasks, 1, 0, UnaryOperator.identity());
    var store =
        new Store(target.blocks, handles, target.type, target.type, target.rows, target.cols, null);
    List<RecordShuffle.Entry> sent;
    try {
      sent = RecordShuffle.runAll(List.of(handles)).get(0);
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      target.blocks.removeAll();
      throw failure;
    }
    lastTasks = RecordShuffle.Entry.valuesOf(sent, RecordShuffle.Channel.REPORTS, RankStats.class);
    List<Shard> shards =
        RecordShuffle.Entry.valuesOf(sent, RecordShuffle.Channel.HANDLES, Shard.class);
    if (shards.size() < lastTasks.size()) {
      store.evict();
      return null;
    }
    return new Stored(store, shards);
  }

  /** A stage's result that only a later stage of this step reads. */
  StepInput onTheWay(Stored stored) {
    interim.add(stored.store());
    return StepInput.whole(stored);
  }

  @Override
  public void close() {
    if (!context.isStopped()) {
      interim.forEach(Store::evict);
    }
  }
}
