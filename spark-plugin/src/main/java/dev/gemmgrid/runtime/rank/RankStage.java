package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.compat.SparkCompat;
import dev.gemmgrid.cuda.Gpu;
import dev.gemmgrid.cuda.Gpus;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.runtime.spark.Blocks;
import dev.gemmgrid.runtime.spark.RecordShuffle;
import dev.gemmgrid.runtime.spark.RecordShuffle.Entry;
import dev.gemmgrid.runtime.spark.TaskRdd;
import dev.gemmgrid.runtime.store.SlabLostException;
import java.io.Serializable;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/** A stage with one task for each seat: a barrier stage, or ordinary tasks that never talk. */
public final class RankStage {
  /** What each rank does. What it returns is shuffled. */
  public interface Work extends Serializable {
    List<Entry> run(Rank rank);
  }

  /**
   * How ranks are joined.
   *
   * @param timeout how long a rank may make no progress
   * @param collectiveSms the most SMs that NCCL may take; 0 leaves that to NCCL
   */
  public record Terms(boolean barrier, boolean shareGpu, Duration timeout, int collectiveSms)
      implements Serializable {}

  /** All that a task needs. {@code seats} are the planned ones, which Spark need not honour. */
  record Spec(
      long id,
      Work work,
      Terms terms,
      Backend backend,
      List<Seat> seats,
      int cpuThreads,
      GpuAccess access,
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

    Watch watch(TaskContext task) {
      return new Watch(terms.timeout, task::killTaskIfInterrupted);
    }
  }

  private interface Unchanged
      extends scala.Function1<Iterator<Entry>, Iterator<Entry>>, Serializable {}

  private final Application application;
  private final Spec spec;
  private final RecordShuffle output;

  /**
   * Defines the stage.
   *
   * @param inputs the shuffles that its tasks read
   * @param stores how many stores its output names
   */
  public RankStage(
      Application application,
      Lineup lineup,
      Terms terms,
      String name,
      List<RecordShuffle> inputs,
      int stores,
      Work work) {
    this.application = application;
    Cluster cluster = application.cluster();
    var sent =
        new Spec(
            application.stageIds.incrementAndGet(),
            work,
            terms,
            lineup.backend(),
            lineup.seats(),
            lineup.cpuThreads(),
            cluster.gpuAccess(),
            application.mail);
    List<TaskRdd.Task<Integer>> tasks =
        IntStream.range(0, sent.seats.size())
            .mapToObj(rank -> new TaskRdd.Task<>(rank, location(cluster, sent.seats.get(rank))))
            .toList();
    RDD<Entry> ranks =
        new TaskRdd<>(
            application.context,
            name,
            tasks,
            inputs,
            Entry.class,
            (rank, task) ->
                (terms.barrier ? new BarrierTask(sent).run() : runAlone(sent, rank, task))
                    .iterator());
    if (terms.barrier) {
      ranks =
          ranks
              .barrier()
              .mapPartitions(
                  (Unchanged) entries -> entries, false, SparkCompat.classTag(Entry.class))
              .setName(StageWatcher.rddName(terms.timeout));
    }
    this.spec = sent;
    this.output = new RecordShuffle(ranks.toJavaRDD(), stores);
  }

  public RecordShuffle output() {
    return output;
  }

  /** Runs the stage, and then one task that reads its output. Throws the first rank's failure. */
  public <T extends Serializable> T run(Class<T> type, TaskRdd.Question<Integer, T> summary) {
    Supplier<T> job =
        () ->
            TaskRdd.ask(
                    application.context,
                    "summary",
                    TaskRdd.numbered(1),
                    List.of(output),
                    type,
                    summary)
                .get(0);
    if (!spec.terms.barrier) {
      return job.get();
    }
    application.barrierTurn.lock();
    try {
      return job.get();
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      Protocol.Failure first = application.coordinator.takeFailure(spec.id);
      if (first != null) {
        throw new GemmGridException(
            first.message(), first.shortage() != null ? first.shortage() : failure);
      }
      throw failure;
    } finally {
      application.coordinator.takeFailure(spec.id);
      application.barrierTurn.unlock();
    }
  }

  private static @Nullable String location(Cluster cluster, Seat seat) {
    return cluster.location(seat.host(), seat.executorId());
  }

  private static List<Entry> runAlone(Spec spec, int rank, TaskContext task) {
    int index = spec.seats.get(rank).index();
    List<Gpu> gpus = spec.gpusFor(task);
    String here = SparkEnv.get().executorId();
    if (spec.backend == Backend.CUDA && gpus.isEmpty()) {
      throw new DeviceException("Executor " + here + " has no GPU: " + Gpus.whyNone());
    }
    var seat =
        new Seat(
            Blocks.here().host(),
            here,
            gpus.isEmpty() ? null : gpus.get(index % gpus.size()),
            index);
    Watch watch = spec.watch(task);
    try (LocalDevice local = LocalDevice.take(seat, watch)) {
      return spec.work.run(
          new Rank(
              task,
              rank,
              spec.seats,
              seat,
              local.device(spec.cpuThreads),
              local.residents(),
              null,
              watch));
    } catch (SlabLostException lost) {
      throw lost.toFetchFailure();
    }
  }
}
