package dev.gemmgrid.cluster;

import static dev.gemmgrid.cluster.NcclSetUp.HOST_ID;

import dev.gemmgrid.cluster.Protocol.Reply;
import dev.gemmgrid.cluster.Protocol.Verdict;
import dev.gemmgrid.cpu.CpuCollectives;
import dev.gemmgrid.cuda.loader.ProcessEnvironment;
import dev.gemmgrid.cuda.nccl.NcclCollectives;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.spark.RecordShuffle.Entry;
import dev.gemmgrid.spark.Serial;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.storage.BlockManagerId;

/** A task of the barrier stage: it checks in, joins or keeps a communicator, and does its part. */
final class BarrierTask {
  private static final long FIRST_NAP_NANOS = 500_000;
  private static final long LONGEST_NAP_NANOS = 50_000_000;

  /** What ranks tell each other in a bootstrap. Only rank 0 has an NCCL id. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Greeting(int rank, BlockManagerId place, byte[] ncclId) implements Serializable {}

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
                  LocalDevice.memberships()));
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
        if (verdict.bootstrap()) {
          local.dropCommunicator();
          local.keep(verdict.membership(), bootstrap(verdict, local, supervision));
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

  private Collectives bootstrap(Verdict verdict, LocalDevice local, Supervision supervision) {
    Watch watch = supervision.watch;
    int rank = verdict.rank();
    int ranks = verdict.seats().size();
    boolean cuda = spec.backend() == Backend.CUDA;
    if (cuda && spec.terms().shareGpu() && ProcessEnvironment.get(HOST_ID).isEmpty()) {
      // NCCL refuses two ranks on one GPU unless it takes them for different hosts.
      ProcessEnvironment.set(HOST_ID, "gemmgrid-" + Blocks.here().executorId());
    }
    byte[] id = cuda && rank == 0 ? NcclCollectives.uniqueId() : new byte[0];
    String mine =
        Base64.getEncoder().encodeToString(Serial.write(new Greeting(rank, Blocks.here(), id)));
    List<Greeting> greetings =
        Arrays.stream(task.allGather(mine))
            .map(text -> Serial.read(Base64.getDecoder().decode(text), Greeting.class))
            .sorted(Comparator.comparingInt(Greeting::rank))
            .toList();
    watch.progress();
    supervision.tripwire.pass("bootstrap");
    if (!cuda) {
      List<BlockManagerId> places = greetings.stream().map(Greeting::place).toList();
      var transport = new BlockTransport(spec.mail(), verdict.membership().epoch(), rank, places);
      return new CpuCollectives(transport, rank, ranks);
    }
    StageTerms.Wiring wiring = spec.terms().wiring();
    return new NcclSetUp(
            verdict.seats(), spec.terms().timeout(), System.getenv(NcclSetUp.INTERFACES))
        .connect(
            () ->
                NcclCollectives.connect(
                    local.cuda(),
                    greetings.get(0).ncclId,
                    rank,
                    ranks,
                    wiring.collectiveSms(),
                    wiring.copyEngines(),
                    watch));
  }
}
