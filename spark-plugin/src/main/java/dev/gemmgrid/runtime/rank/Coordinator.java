package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.runtime.rank.Protocol.CheckIn;
import dev.gemmgrid.runtime.rank.Protocol.CheckOut;
import dev.gemmgrid.runtime.rank.Protocol.Failure;
import dev.gemmgrid.runtime.rank.Protocol.GangId;
import dev.gemmgrid.runtime.rank.Protocol.Membership;
import dev.gemmgrid.runtime.rank.Protocol.Reply;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Admits one barrier stage at a time to the devices, reruns included, and ends the other tasks of
 * an attempt when one fails. No method blocks: tasks ask again.
 */
final class Coordinator {
  /** What it needs of Spark. Neither call waits. */
  interface Scheduler {
    void kill(long taskId, String reason);

    void cancel(int stageId, String reason);
  }

  private final Scheduler scheduler;
  private final Map<GangId, Gang> gangs = new HashMap<>();
  private final Map<Long, Failure> failures = new HashMap<>();
  // A JVM in local mode may hold communicators of an earlier application.
  private final long firstEpoch = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE / 2);
  private long bootstraps;

  Coordinator(Scheduler scheduler) {
    this.scheduler = scheduler;
  }

  synchronized long bootstraps() {
    return bootstraps;
  }

  synchronized Reply checkIn(CheckIn task) {
    Gang gang = gang(task.gang());
    gang.join(task);
    if (gang.awaitsVerdict(task.ranks()) && gangs.values().stream().noneMatch(Gang::isActive)) {
      int sms = task.terms().collectiveSms();
      String clash =
          gang.seat(
              held ->
                  held.epoch() >= firstEpoch
                      && held.epoch() < firstEpoch + bootstraps
                      && held.collectiveSms() == sms,
              ranks -> new Membership(firstEpoch + bootstraps++, ranks, sms));
      if (clash != null) {
        gang.fail(clash);
        failures.put(task.stage(), new Failure(clash, false, null));
      }
    }
    return gang.replyTo(task.taskId());
  }

  synchronized void checkOut(CheckOut task) {
    Gang gang = gang(task.gang());
    gang.leave(task.taskId());
    CheckIn member = gang.member(task.taskId());
    Failure failure = task.failure();
    if (failure != null && member != null && gang.fail(failure.message())) {
      failures.put(member.stage(), failure);
      if (failure.fatal()) {
        scheduler.cancel(task.gang().stageId(), failure.message());
      }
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
