package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Meeting;
import dev.gemmgrid.runtime.spark.Blocks;
import dev.gemmgrid.runtime.spark.Failures;
import dev.gemmgrid.runtime.spark.RecordShuffle;
import dev.gemmgrid.runtime.spark.RecordShuffle.Entry;
import dev.gemmgrid.runtime.spark.TaskRdd;
import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.jspecify.annotations.Nullable;

/** A stage with one task for each seat: a barrier stage, or ordinary tasks that never talk. */
public final class RankStage {
  private final Application application;
  private final StageSpec spec;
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
      StageTerms terms,
      String name,
      List<RecordShuffle> inputs,
      int stores,
      RankJob work) {
    this.application = application;
    Cluster cluster = application.cluster();
    var sent =
        new StageSpec(
            application.stageIds.incrementAndGet(),
            work,
            terms,
            lineup.backend(),
            lineup.seats(),
            lineup.cpuThreads(),
            cluster.gpuAccess(),
            application.mail);
    List<TaskRdd.Task<Integer>> tasks =
        IntStream.range(0, sent.seats().size())
            .mapToObj(
                rank ->
                    new TaskRdd.Task<>(
                        rank, terms.barrier() ? null : location(cluster, sent.seats().get(rank))))
            .toList();
    RDD<Entry> ranks =
        new TaskRdd<>(
            application.context,
            name,
            tasks,
            inputs,
            Entry.class,
            (rank, task) ->
                (terms.barrier() ? new BarrierTask(sent).run() : runAlone(sent, rank, task))
                    .iterator());
    this.spec = sent;
    this.output =
        new RecordShuffle(
            ranks,
            stores,
            pairs ->
                terms.barrier()
                    ? new GangRdd(pairs, cluster, sent.seats(), terms.timeout())
                    : pairs);
  }

  public RecordShuffle output() {
    return output;
  }

  /** Runs the stage, and then one task that reads its output. Throws the first rank's failure. */
  public <T extends Serializable> T run(Class<T> type, TaskRdd.Question<Integer, T> summary) {
    SparkContext context = application.context;
    String tag = StageWatcher.JOB_TAG + spec.id();
    context.addJobTag(tag);
    try {
      if (spec.terms().barrier()) {
        application.barrierTurn.lockInterruptibly();
      }
      return TaskRdd.ask(context, "summary", TaskRdd.numbered(1), List.of(output), type, summary)
          .get(0);
    } catch (InterruptedException interruption) {
      // Spark only stops waiting for the job, which would keep the devices.
      context.cancelJobsWithTag(tag);
      throw Failures.undeclared(interruption);
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      Protocol.Failure first = application.coordinator.takeFailure(spec.id());
      // Otherwise Spark had mended that failure, and the job ended for another reason.
      if (first != null && (first.fatal() || Failures.isOfBarrierStage(failure))) {
        throw new GemmGridException(
            first.message(), first.shortage() != null ? first.shortage() : failure);
      }
      throw failure;
    } finally {
      context.removeJobTag(tag);
      application.coordinator.takeFailure(spec.id());
      if (spec.terms().barrier() && application.barrierTurn.isHeldByCurrentThread()) {
        application.barrierTurn.unlock();
      }
    }
  }

  /** Whether a job failed since this stage, or an earlier one, could not be run again. */
  public static boolean lackedRanks(Throwable failure) {
    return Failures.mentions(failure, StageWatcher.NO_RERUN);
  }

  /** Whether reading a shuffle would need more ranks for some barrier stage than are left. */
  public static boolean isStranded(RecordShuffle shuffle) {
    return shuffle.needsAny(rdd -> rdd instanceof GangRdd gang && gang.lacksExecutors());
  }

  private static @Nullable String location(Cluster cluster, Seat seat) {
    return cluster.location(seat.host(), seat.executorId());
  }

  private static List<Entry> runAlone(StageSpec spec, int rank, TaskContext task) {
    int index = spec.seats().get(rank).index();
    List<Gpu> gpus = spec.gpusFor(task);
    String here = SparkEnv.get().executorId();
    if (spec.backend() == Backend.CUDA && gpus.isEmpty()) {
      throw new DeviceException("Executor " + here + " has no GPU: " + Gpus.whyNone());
    }
    var seat =
        new Seat(
            Blocks.here().host(),
            here,
            gpus.isEmpty() ? null : gpus.get(index % gpus.size()),
            index);
    return Supervision.run(
        spec,
        rank,
        task,
        supervision -> {
          try (LocalDevice local = LocalDevice.take(seat, supervision.watch)) {
            return spec.work()
                .run(
                    new Rank(
                        task,
                        rank,
                        spec.seats(),
                        seat,
                        supervision.tripwire.on(local.device(spec.cpuThreads())),
                        local.residents(),
                        null,
                        Meeting.ALONE,
                        supervision.watch));
          }
        });
  }
}
