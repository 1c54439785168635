package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.algorithm.Holders;
import dev.gemmgrid.algorithm.Product;
import dev.gemmgrid.compat.SparkCompat;
import dev.gemmgrid.cuda.Gpu;
import dev.gemmgrid.cuda.Gpus;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.runtime.spark.Blocks;
import dev.gemmgrid.runtime.spark.RecordShuffle;
import dev.gemmgrid.runtime.spark.RecordShuffle.Entry;
import dev.gemmgrid.runtime.spark.TaskRdd;
import dev.gemmgrid.runtime.store.Shard;
import dev.gemmgrid.runtime.store.SlabLostException;
import dev.gemmgrid.runtime.store.Store;
import dev.gemmgrid.runtime.store.Stored;
import java.io.Serializable;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** Submits the stage that multiplies: a barrier stage, or ordinary tasks for a broadcast. */
public final class ComputeStage {
  /** All that a task needs. {@code seats} are the planned ones, which Spark need not honour. */
  record Spec(
      Job job,
      Backend backend,
      List<Seat> seats,
      int cpuThreads,
      GpuAccess access,
      Blocks result,
      Blocks mail)
      implements Serializable {

    /** The GPUs that a task may use, those planned for its executor first. */
    List<Gpu> gpusFor(TaskContext task) {
      if (backend == Backend.CPU) {
        return List.of();
      }
      String here = SparkEnv.get().executorId();
      List<String> planned =
          seats.stream().filter(seat -> seat.executorId().equals(here)).map(Seat::device).toList();
      return access.of(task).stream()
          .sorted(Comparator.comparing(gpu -> !planned.contains(gpu.uuid())))
          .toList();
    }
  }

  private interface Unchanged
      extends scala.Function1<Iterator<Entry>, Iterator<Entry>>, Serializable {}

  private final Application application;
  private final Job job;
  private final Spec spec;

  private ComputeStage(Application application, Job job, Lineup lineup) {
    this.application = application;
    this.job = job;
    this.spec =
        new Spec(
            job,
            lineup.backend(),
            lineup.seats(),
            lineup.cpuThreads(),
            application.cluster().gpuAccess(),
            new Blocks(application.context),
            application.mail);
  }

  /**
   * Computes a product. Each shard's details are {@link RankStats}.
   *
   * @param shardsOfA where the left operand was last seen
   */
  public static Stored run(Application application, Job job, Lineup lineup, List<Shard> shardsOfA) {
    var stage = new ComputeStage(application, job, lineup);
    if (!job.plan().algorithm().needsBarrier()) {
      return stage.submit(stage.independentTasks(shardsOfA));
    }
    application.barrierTurn.lock();
    try {
      return stage.submit(stage.barrierTasks());
    } finally {
      application.barrierTurn.unlock();
    }
  }

  private RDD<Entry> barrierTasks() {
    Spec sent = spec;
    return tasks((rank, task) -> entry(new BarrierTask(sent).run()))
        .barrier()
        .mapPartitions((Unchanged) entries -> entries, false, SparkCompat.classTag(Entry.class))
        .setName(StageWatcher.rddName(job.timeout()));
  }

  /** Spark reruns these one by one, so who computes which rows is settled here, for good. */
  private RDD<Entry> independentTasks(List<Shard> shardsOfA) {
    Spec sent = spec;
    Product product =
        job.product(job.a().holders(shardsOfA, spec.seats), Holders.even(job.b().rows().size(), 1));
    return tasks((rank, task) -> entry(runAlone(sent, product, rank, task)));
  }

  private static Shard runAlone(Spec spec, Product product, int rank, TaskContext task) {
    Seat seat = spec.seats.get(rank);
    if (spec.backend == Backend.CUDA) {
      List<Gpu> gpus = spec.gpusFor(task);
      if (gpus.isEmpty()) {
        throw new DeviceException(
            "Executor " + SparkEnv.get().executorId() + " has no GPU: " + Gpus.whyNone());
      }
      seat =
          new Seat(
              seat.host(), seat.executorId(), gpus.get(seat.index() % gpus.size()), seat.index());
    }
    Watch watch = RankWork.watch(spec.job, task);
    var work = new RankWork(spec.job, spec.result, task);
    try (LocalDevice local = LocalDevice.take(seat, watch)) {
      return work.run(product, rank, local.device(spec.cpuThreads), null, watch);
    } catch (SlabLostException lost) {
      throw lost.toFetchFailure();
    }
  }

  private static java.util.Iterator<Entry> entry(Shard shard) {
    return List.of(new Entry(RecordShuffle.Channel.HANDLES, shard)).iterator();
  }

  private RDD<Entry> tasks(TaskRdd.Work<Integer, Entry> work) {
    List<TaskRdd.Task<Integer>> tasks =
        IntStream.range(0, spec.seats.size())
            .mapToObj(rank -> new TaskRdd.Task<>(rank, location(spec.seats.get(rank))))
            .toList();
    List<RecordShuffle> operands = List.of(job.a().store().handles(), job.b().store().handles());
    String name = "multiply (" + job.plan().algorithm() + ")";
    return new TaskRdd<>(application.context, name, tasks, operands, Entry.class, work);
  }

  private @Nullable String location(Seat seat) {
    return application.cluster().location(seat.host(), seat.executorId());
  }

  private Stored submit(RDD<Entry> tasks) {
    var handles = new RecordShuffle(tasks.toJavaRDD());
    var store = new Store(spec.result, handles, job.resultType(), job.m(), job.n(), null);
    try {
      Shard[] shards =
          TaskRdd.ask(
                  application.context,
                  "product summary",
                  TaskRdd.numbered(1),
                  List.of(handles),
                  Shard[].class,
                  (unused, task) -> store.shards(task).toArray(Shard[]::new))
              .get(0);
      application.coordinator.takeFailure(spec.result.id());
      return new Stored(store, List.of(shards));
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      spec.result.removeAll();
      String first = application.coordinator.takeFailure(spec.result.id());
      if (first != null) {
        throw new GemmGridException(first, failure);
      }
      throw failure;
    }
  }
}
