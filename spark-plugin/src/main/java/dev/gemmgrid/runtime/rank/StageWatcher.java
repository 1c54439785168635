package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.compat.SparkCompat;
import dev.gemmgrid.runtime.rank.Protocol.GangId;
import java.time.Duration;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.storage.RDDInfo;

/**
 * Follows our barrier stages, also those that Spark reruns by itself. It tells the coordinator of
 * ended tasks, and cancels a stage that cannot be scheduled, for which Spark would wait for good.
 */
final class StageWatcher extends SparkListener {
  private static final String NAME_PREFIX = "gemmgrid ranks, timeout ";

  /** How long a lost executor may take to be replaced. */
  private static final Duration REPLACEMENT = Duration.ofSeconds(15);

  private static final long CHECK_MILLIS = 1000;

  private final SparkContext context;
  private final Coordinator coordinator;
  private final Runnable onApplicationEnd;
  private final Map<GangId, Attempt> attempts = new ConcurrentHashMap<>();
  private final Timer timer = new Timer("gemmgrid-stage-watcher", /* isDaemon= */ true);

  StageWatcher(SparkContext context, Coordinator coordinator, Runnable onApplicationEnd) {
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
        var attempt = new Attempt(idOf(stage), stage.numTasks(), timeout);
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
      if (attempt.endedTasks.incrementAndGet() == attempt.tasks) {
        attempt.cancel();
        attempts.remove(attempt.id);
        coordinator.forget(attempt.id);
      }
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    Attempt attempt = attempts.get(idOf(event.stageInfo()));
    if (attempt != null) {
      attempt.cancel();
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

  private final class Attempt extends TimerTask {
    final GangId id;
    final int tasks;
    final AtomicInteger endedTasks = new AtomicInteger();
    private final Duration timeout;
    private final long submitted = System.nanoTime();

    Attempt(GangId id, int tasks, Duration timeout) {
      this.id = id;
      this.tasks = tasks;
      this.timeout = timeout;
    }

    @Override
    public void run() {
      if (context.isStopped() || coordinator.hasStarted(id)) {
        cancel();
        return;
      }
      Duration waited = Duration.ofNanos(System.nanoTime() - submitted);
      int slots = new Executors(context).slots();
      if (waited.compareTo(timeout) > 0 || (slots < tasks && waited.compareTo(REPLACEMENT) > 0)) {
        cancel();
        context.cancelStage(
            id.stageId(),
            "gemmgrid's %d ranks must start together, but after %d s %s."
                .formatted(
                    tasks,
                    waited.toSeconds(),
                    slots < tasks
                        ? "only " + slots + " task slots exist"
                        : "other tasks still hold the slots; raise spark.gemmgrid.timeout to wait"));
      }
    }
  }
}
