package dev.gemmgrid.cluster;

import dev.gemmgrid.cluster.Protocol.CheckIn;
import dev.gemmgrid.cluster.Protocol.CheckOut;
import dev.gemmgrid.cluster.Protocol.Failure;
import dev.gemmgrid.cluster.Protocol.GangId;
import dev.gemmgrid.cluster.Protocol.Reply;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Admits one barrier stage at a time to the devices, reruns included, and ends the other tasks of
 * an attempt when one fails. No method blocks: tasks ask again.
 */
final class Coordinator {
  /** What it needs of Spark. No call waits. */
  interface Scheduler {
    void kill(long taskId, String reason);

    void cancel(int stageId, String reason);

    void replace(String executorId);

    /** What to add to the error of ranks that found no devices, if executors have been lost. */
    String lossNote();
  }

  /** Executors with more slots than GPUs let Spark start ranks for which no GPU is left. */
  private static final String AFTER_LOSS =
      " If that left too few GPUs for a result's ranks, ask the matrix or the search for it once more.";

  private final Scheduler scheduler;
  private final Map<GangId, Gang> gangs = new HashMap<>();
  private final Map<Long, Failure> failures = new HashMap<>();
  private final Epochs epochs = new Epochs();

  Coordinator(Scheduler scheduler) {
    this.scheduler = scheduler;
  }

  synchronized long bootstraps() {
    return epochs.bootstraps();
  }

  synchronized Reply checkIn(CheckIn task) {
    Gang gang = gang(task.gang());
    gang.join(task);
    if (gang.awaitsVerdict(task.ranks()) && gangs.values().stream().noneMatch(Gang::isActive)) {
      String clash = gang.seat(epochs);
      if (clash != null) {
        String loss = scheduler.lossNote();
        String reason = loss.isEmpty() ? clash : clash + loss + AFTER_LOSS;
        gang.fail(reason);
        failures.put(task.stage(), new Failure(reason, false, null));
      }
    }
    return gang.replyTo(task.taskId());
  }

  /** Ordinary tasks have no gang, and report only what must end their job. */
  synchronized Reply report(Protocol.Report report) {
    Gang gang = gangs.get(report.gang());
    Failure failure = report.failure();
    if (gang != null && !gang.fail(failure.message())) {
      return new Protocol.Wait();
    }
    failures.put(report.stage(), failure);
    if (failure.fatal()) {
      scheduler.cancel(report.gang().stageId(), failure.message());
    }
    return new Protocol.Noted();
  }

  synchronized Reply pulse(Protocol.Pulse pulse) {
    Gang gang = gangs.get(pulse.gang());
    return gang == null ? pulse : new Protocol.Pulse(pulse.gang(), gang.idleTime(pulse.idleTime()));
  }

  synchronized Reply collect(Protocol.Part part) {
    Gang gang = gangs.get(part.gang());
    return gang == null ? new Protocol.Wait() : gang.collect(part);
  }

  /** Only the end of its process frees the rank's device and task slot. */
  synchronized void giveUpOn(Protocol.Stuck stuck) {
    checkOut(new CheckOut(stuck.gang(), stuck.taskId()));
    scheduler.replace(stuck.executorId());
  }

  synchronized void checkOut(CheckOut task) {
    Gang gang = gangs.get(task.gang());
    if (gang != null) {
      gang.leave(task.taskId());
    }
  }

  /** Spark's word on a task, which also comes for one that could not check out. */
  synchronized void taskEnded(GangId id, long taskId, boolean succeeded) {
    Gang gang = succeeded ? gangs.get(id) : gang(id);
    if (gang == null) {
      return;
    }
    gang.leave(taskId);
    if (!succeeded) {
      // After a fetch failure, Spark would leave the others waiting for good.
      String reason = "Another rank of this product failed.";
      gang.fail(reason);
      gang.runningTasks().forEach(other -> scheduler.kill(other, reason));
    }
  }

  /** Forgets an attempt whose tasks have all ended. */
  synchronized void forget(GangId id) {
    gangs.remove(id);
  }

  /** Whether any task of an attempt has started. */
  synchronized boolean hasStarted(GangId id) {
    Gang gang = gangs.get(id);
    return gang != null && !gang.isEmpty();
  }

  /** The first failure of a stage's latest failed attempt, rather than a sibling's abort. */
  synchronized @Nullable Failure takeFailure(long stage) {
    return failures.remove(stage);
  }

  private Gang gang(GangId id) {
    return gangs.computeIfAbsent(id, unused -> new Gang());
  }
}
