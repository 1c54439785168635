package dev.gemmgrid.cluster;

import dev.gemmgrid.cluster.Protocol.Reply;
import dev.gemmgrid.cluster.Protocol.Verdict;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.spark.RecordShuffle.Entry;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.storage.BlockManagerId;

/** A task of the barrier stage: it checks in, joins or keeps a communicator, and does its part. */
final class BarrierTask {
  private static final long FIRST_NAP_NANOS = 500_000;
  private static final long LONGEST_NAP_NANOS = 50_000_000;

  private final StageSpec spec;
  private final BarrierTaskContext task = BarrierTaskContext.get();
  private final Protocol driver = new Protocol();
  private final Protocol.GangId gang;

  BarrierTask(StageSpec spec) {
    this.spec = spec;
    this.gang = Protocol.GangId.of(task);
  }

  List<Entry> run() {
    if (task.getTaskInfos().length < spec.seats().size()) {
      // Spark reruns only the tasks whose output was lost, but all of them once one has failed.
      throw new DeviceException("Part of a product was lost, so all of its ranks must run again.");
    }
    try {
      Verdict verdict = awaitVerdict();
      return Supervision.run(
          spec, verdict.rank(), task, supervision -> runAs(verdict, supervision));
    } finally {
      driver.ask(new Protocol.CheckOut(gang, task.taskAttemptId()));
    }
  }

  private Verdict awaitVerdict() {
    BlockManagerId here = Blocks.here();
    var applicant = new Seating.Applicant(here.host(), here.executorId(), spec.gpusFor(task));
    for (long nap = FIRST_NAP_NANOS; ; nap = Math.min(LONGEST_NAP_NANOS, nap + nap / 4)) {
      // No deadline: Spark starts all of a barrier stage's tasks, and the stage ahead has its own.
      task.killTaskIfInterrupted();
      Reply reply =
          driver.ask(
              new Protocol.CheckIn(
                  gang,
                  spec.id(),
                  spec.seats().size(),
                  task.taskAttemptId(),
                  spec.backend(),
                  spec.terms(),
                  applicant,
                  LocalDevice.memberships(),
                  LocalDevice.enrolments()));
      if (reply instanceof Verdict verdict) {
        return verdict;
      } else if (reply instanceof Protocol.Refusal refusal) {
        throw new DeviceException(refusal.reason());
      }
      LockSupport.parkNanos(nap);
    }
  }

  private List<Entry> runAs(Verdict verdict, Supervision supervision) {
    Watch watch = supervision.watch;
    Seat seat = verdict.seats().get(verdict.rank());
    boolean alone = verdict.seats().size() == 1;
    try (var attendance = new Attendance(gang, verdict);
        LocalDevice local = LocalDevice.take(seat, watch)) {
      try {
        if (verdict.bootstrap() || verdict.resize() != null) {
          new Connector(spec, task, verdict, local, supervision).connect();
        }
        Device device = supervision.tripwire.on(local.device(spec.cpuThreads()));
        Collectives collectives = alone ? null : local.collectives();
        return spec.work()
            .run(
                new Rank(
                    task,
                    verdict.rank(),
                    verdict.seats(),
                    seat,
                    device,
                    local.residents(),
                    collectives,
                    attendance.meeting(),
                    watch));
      } catch (Throwable failure) {
        watch.fail(failure);
        if (!alone) {
          local.dropCommunicator();
        }
        throw failure;
      }
    }
  }
}
