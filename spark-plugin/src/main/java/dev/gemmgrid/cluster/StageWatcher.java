package dev.gemmgrid.cluster;

import dev.gemmgrid.cluster.Protocol.GangId;
import dev.gemmgrid.spark.Failures;
import dev.gemmgrid.spark.compat.SparkCompat;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkContext$;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.storage.RDDInfo;

/**
 * Follows our barrier stages, also those that Spark reruns by itself. It tells the coordinator of
 * ended tasks, and cancels a stage that cannot be scheduled, for which Spark would wait for good.
 */
final class StageWatcher extends SparkListener {
  private static final String NAME_PREFIX = "gemmgrid ranks, timeout ";

  /** Begins the tag of a job that is planned again if it lacks ranks. */
  static final String JOB_TAG = "gemmgrid-ranks-";

  static final String NO_RERUN = "was lost, and could not be computed again";

  private static final long CHECK_MILLIS = 1000;

  private final SparkContext context;
  private final Cluster cluster;
  private final Coordinator coordinator;
  private final Runnable onApplicationEnd;
  private final Map<GangId, Attempt> attempts = new ConcurrentHashMap<>();
  private final Timer timer = new Timer("gemmgrid-stage-watcher", /* isDaemon= */ true);

  StageWatcher(
      SparkContext context, Cluster cluster, Coordinator coordinator, Runnable onApplicationEnd) {
    this.cluster = cluster;
    this.context = context;
    this.coordinator = coordinator;
    this.onApplicationEnd = onApplicationEnd;
  }

  /** The name by which a barrier stage's RDD is known here, whichever job submits it. */
  static String rddName(Duration timeout) {
    return NAME_PREFIX + timeout;
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    StageInfo stage = event.stageInfo();
    for (Object rdd : SparkCompat.callForList(stage, "rddInfos")) {
      String name = ((RDDInfo) rdd).name();
      if (name.startsWith(NAME_PREFIX)) {
        Duration timeout = Duration.parse(name.substring(NAME_PREFIX.length()));
        Properties job = event.properties();
        boolean replans =
            job != null
                && job.getProperty(SparkContext$.MODULE$.SPARK_JOB_TAGS(), "").contains(JOB_TAG);
        var attempt = new Attempt(idOf(stage), stage.numTasks(), timeout, replans);
        attempts.put(attempt.id, attempt);
        timer.schedule(attempt, CHECK_MILLIS, CHECK_MILLIS);
      }
    }
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    Attempt attempt = attempts.get(new GangId(event.stageId(), event.stageAttemptId()));
    if (attempt != null) {
      coordinator.taskEnded(attempt.id, event.taskInfo().taskId(), event.taskInfo().successful());
      attempt.endedTasks++;
      attempt.forgetIfOver();
      Attempt next = attempts.get(new GangId(event.stageId(), event.stageAttemptId() + 1));
      if (next != null && next.startedTasks == 0 && event.taskInfo().successful()) {
        // Spark now takes one task of the next attempt for done, and so never starts the others.
        next.giveUp("since one of them ended late.");
      }
    }
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart event) {
    Attempt attempt = attempts.get(new GangId(event.stageId(), event.stageAttemptId()));
    if (attempt != null) {
      attempt.cancel();
      attempt.startedTasks++;
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    Attempt attempt = attempts.get(idOf(event.stageInfo()));
    if (attempt != null) {
      attempt.cancel();
      attempt.completed = true;
      attempt.forgetIfOver();
    }
  }

  @Override
  public void onApplicationEnd(SparkListenerApplicationEnd event) {
    timer.cancel();
    onApplicationEnd.run();
  }

  private static GangId idOf(StageInfo stage) {
    return new GangId(stage.stageId(), stage.attemptNumber());
  }

  /** Its counts belong to the listener's thread. As a timer's task, it waits for the start. */
  private final class Attempt extends TimerTask {
    final GangId id;
    int startedTasks;
    int endedTasks;
    boolean completed;
    private final int tasks;
    private final Duration timeout;
    private final boolean replans;
    private final long submitted = System.nanoTime();

    Attempt(GangId id, int tasks, Duration timeout, boolean replans) {
      this.id = id;
      this.tasks = tasks;
      this.timeout = timeout;
      this.replans = replans;
    }

    void forgetIfOver() {
      if (endedTasks == tasks || (completed && startedTasks == 0)) {
        attempts.remove(id);
        coordinator.forget(id);
      }
    }

    @Override
    public void run() {
      if (context.isStopped() || coordinator.hasStarted(id)) {
        cancel();
        return;
      }
      Duration waited = Duration.ofNanos(System.nanoTime() - submitted);
      boolean late = waited.compareTo(timeout) > 0;
      int slots = cluster.slots();
      if (slots < tasks && (late || replans || !cluster.expectsReplacement())) {
        giveUp("since they must run together, and there are task slots for " + slots + ".");
      } else if (late) {
        cancel();
        Failures.cancel(
            context,
            id.stageId(),
            "The %d ranks must start together, but after %d s other tasks still hold the slots. Raise spark.gemmgrid.timeout to wait."
                .formatted(tasks, waited.toSeconds()));
      }
    }

    void giveUp(String why) {
      cancel();
      Failures.cancel(
          context,
          id.stageId(),
          "Part of a result of %d ranks %s, %s%s Ask the matrix or the search for it once more, which plans for the executors that are left."
              .formatted(tasks, NO_RERUN, why, cluster.lossNote()));
    }
  }
}
