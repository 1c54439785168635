package dev.gemmgrid.spark;

import dev.gemmgrid.spark.compat.SparkCompat;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import org.apache.spark.ExecutorAllocationClient;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.StageInfo;

/**
 * Ties each output of a {@link RecordShuffle} to the executor that wrote it. Migration and shuffle
 * services let an output outlive its executor, but not the slabs that it names. Such an output is
 * unregistered here, so that Spark runs its task again.
 */
public final class Departures extends SparkListener {
  private static final String ENDPOINT = "gemmgrid-departures";
  private static final Map<SparkContext, Departures> RUNNING = new ConcurrentHashMap<>();

  /** A running job, and those of our shuffles that it depends on, with their stages. */
  private record Job(Set<Integer> shuffles, Set<Integer> stages, Reservation reservation) {}

  private final SparkContext context;
  private final ExecutorAllocationClient scheduler;
  private final Map<ShuffleDependency<?, ?, ?>, Writers> shuffles = new WeakHashMap<>();

  /** By id. It belongs to the listener's thread. */
  private final Map<Integer, Job> jobs = new HashMap<>();

  private Departures(SparkContext context, ExecutorAllocationClient scheduler) {
    this.context = context;
    this.scheduler = scheduler;
    Endpoint.open(ENDPOINT, Runnable::run, this::onLostSlab);
    context.addSparkListener(this);
  }

  /** Follows a shuffle for as long as it is reachable. In local mode, no executor can leave. */
  static void watch(ShuffleDependency<?, ?, ?> shuffle, Writers writers) {
    SparkContext context = shuffle.rdd().context();
    if (context.schedulerBackend() instanceof ExecutorAllocationClient scheduler) {
      RUNNING
          .computeIfAbsent(context, unused -> new Departures(context, scheduler))
          .add(shuffle, writers);
    }
  }

  /**
   * On an executor, before a task fails for a lost slab. Spark would find one lost executor in each
   * attempt of the stage, and none whose outputs have moved. Afterwards it knows of them all.
   */
  public static void reportLostSlab() {
    Endpoint.ask(Endpoint.onDriver(ENDPOINT), true);
  }

  @Override
  public void onJobStart(SparkListenerJobStart event) {
    Map<Integer, Writers> ours = byShuffleId();
    var job = new Job(new HashSet<>(), new HashSet<>(), new Reservation(context));
    for (Object info : SparkCompat.callForList(event, "stageInfos")) {
      StageInfo stage = (StageInfo) info;
      int shuffleId = stage.shuffleDepId().isEmpty() ? -1 : (Integer) stage.shuffleDepId().get();
      Writers writers = ours.get(shuffleId);
      if (writers != null) {
        job.shuffles.add(shuffleId);
        job.stages.add(stage.stageId());
        writers.executors(shuffleId).forEach(job.reservation::add);
        jobs.put(event.jobId(), job);
      }
    }
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    for (Job job : jobs.values()) {
      if (job.stages.contains(event.stageId()) && event.taskInfo().successful()) {
        job.reservation.add(event.taskInfo().executorId());
      }
    }
  }

  @Override
  public void onJobEnd(SparkListenerJobEnd event) {
    Job job = jobs.remove(event.jobId());
    if (job != null) {
      job.reservation.end();
      unregisterOrphans(id -> job.shuffles.contains(id) && isUnused(id));
    }
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    unregisterOrphans(this::isUnused);
  }

  @Override
  public void onApplicationEnd(SparkListenerApplicationEnd event) {
    RUNNING.remove(context);
  }

  /** A running job finds its losses by failing, since Spark limits only that kind of rerun. */
  private boolean isUnused(int shuffleId) {
    return jobs.values().stream().noneMatch(job -> job.shuffles.contains(shuffleId));
  }

  private Object onLostSlab(Object message) {
    unregisterOrphans(id -> true);
    return true;
  }

  private void unregisterOrphans(IntPredicate shuffleIds) {
    snapshot()
        .forEach(
            (shuffle, writers) -> {
              if (shuffleIds.test(shuffle.shuffleId()) && !context.isStopped()) {
                writers.unregister(shuffle, executor -> !scheduler.isExecutorActive(executor));
              }
            });
  }

  private Map<Integer, Writers> byShuffleId() {
    Map<Integer, Writers> byId = new HashMap<>();
    snapshot().forEach((shuffle, writers) -> byId.put(shuffle.shuffleId(), writers));
    return byId;
  }

  private synchronized void add(ShuffleDependency<?, ?, ?> shuffle, Writers writers) {
    shuffles.put(shuffle, writers);
  }

  /** Its keys keep Spark's cleaner from removing a shuffle that is being looked at. */
  private synchronized Map<ShuffleDependency<?, ?, ?>, Writers> snapshot() {
    return new HashMap<>(shuffles);
  }
}
