package dev.gemmgrid.cluster;

import static dev.gemmgrid.cluster.NcclSetUp.HOST_ID;

import dev.gemmgrid.cluster.Protocol.Verdict;
import dev.gemmgrid.cpu.CpuCollectives;
import dev.gemmgrid.cuda.loader.ProcessEnvironment;
import dev.gemmgrid.cuda.nccl.NcclCollectives;
import dev.gemmgrid.cuda.nccl.NcclRoster;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.spark.Serial;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.storage.BlockManagerId;

/** Gives a rank's device the new communicator that its verdict names. */
final class Connector {
  /** A resize that takes longer for one step gives way to a bootstrap. */
  private static final Duration RESIZE_DEADLINE = Duration.ofSeconds(60);

  private final StageSpec spec;
  private final BarrierTaskContext task;
  private final Verdict verdict;
  private final LocalDevice local;
  private final Watch watch;
  private final Tripwire tripwire;
  private final boolean cuda;
  private final int rank;
  private final int ranks;

  Connector(
      StageSpec spec,
      BarrierTaskContext task,
      Verdict verdict,
      LocalDevice local,
      Supervision supervision) {
    this.spec = spec;
    this.task = task;
    this.verdict = verdict;
    this.local = local;
    this.watch = supervision.watch;
    this.tripwire = supervision.tripwire;
    this.cuda = spec.backend() == Backend.CUDA;
    this.rank = verdict.rank();
    this.ranks = verdict.seats().size();
  }

  void connect() {
    local.dropCommunicator();
    if (cuda && spec.terms().shareGpu() && ProcessEnvironment.get(HOST_ID).isEmpty()) {
      // NCCL refuses two ranks on one GPU unless it takes them for different hosts.
      ProcessEnvironment.set(HOST_ID, "gemmgrid-" + Blocks.here().executorId());
    }
    Resize resize = verdict.resize();
    if (resize == null) {
      bootstrap();
    } else {
      resize(resize);
    }
  }

  private void bootstrap() {
    local.dropRoster();
    List<Greeting> greetings = greetThroughSpark();
    tripwire.pass("bootstrap");
    var setUp =
        new NcclSetUp(verdict.seats(), spec.terms().timeout(), System.getenv(NcclSetUp.INTERFACES));
    if (spec.terms().wiring().resizes() && (!cuda || NcclRoster.isOffered())) {
      Roster roster = emptyRoster();
      keepIfAllGoesWell(
          roster,
          () ->
              keep(
                  setUp.connect(
                      () -> {
                        roster.bootstrap(greetings, rank, watch);
                        return roster.split(verdict, watch);
                      })));
    } else {
      keep(cuda ? setUp.connect(() -> onGpu(greetings)) : onCpu(greetings));
    }
  }

  private List<Greeting> greetThroughSpark() {
    byte[] id = cuda && rank == 0 ? NcclCollectives.uniqueId() : new byte[0];
    String mine =
        Base64.getEncoder().encodeToString(Serial.write(new Greeting(rank, Blocks.here(), id)));
    List<Greeting> greetings =
        Arrays.stream(task.allGather(mine))
            .map(text -> Serial.read(Base64.getDecoder().decode(text), Greeting.class))
            .sorted(Comparator.comparingInt(Greeting::rank))
            .toList();
    watch.progress();
    return greetings;
  }

  private Collectives onGpu(List<Greeting> greetings) {
    StageTerms.Wiring wiring = spec.terms().wiring();
    return NcclCollectives.connect(
        local.cuda(),
        greetings.get(0).ncclId(),
        rank,
        ranks,
        wiring.collectiveSms(),
        wiring.copyEngines(),
        watch);
  }

  private Collectives onCpu(List<Greeting> greetings) {
    List<BlockManagerId> places = greetings.stream().map(Greeting::place).toList();
    var transport = new BlockTransport(spec.mail(), verdict.membership().epoch(), rank, places);
    return new CpuCollectives(transport, rank, ranks);
  }

  /** A failure leaves no rank with a roster, so Spark's next attempt bootstraps. */
  private void resize(Resize resize) {
    boolean isNew = verdict.positionOf(rank) >= resize.stayers();
    if (isNew) {
      local.dropRoster();
    }
    Roster roster = isNew ? emptyRoster() : local.takeRoster();
    try {
      keepIfAllGoesWell(roster, () -> change(roster, resize, isNew));
    } catch (DeviceException | Watch.StalledException failure) {
      throw new DeviceException(
          "The communicator could not be resized, so the next attempt makes a new one: "
              + failure.getMessage(),
          failure);
    }
  }

  private void change(Roster roster, Resize resize, boolean isNew) {
    // A stall under the rank's own watch would end the job.
    var hasty =
        new Watch(
            Collections.min(List.of(RESIZE_DEADLINE, spec.terms().timeout())),
            () -> {
              watch.progress();
              watch.check();
            });
    var driver = new Protocol();
    int position = verdict.positionOf(rank);
    tripwire.pass("bootstrap");
    if (!isNew && !resize.lost().isEmpty()) {
      roster.shrink(resize.lost(), hasty);
    }
    if (resize.grows()) {
      var mine =
          new Greeting(rank, Blocks.here(), position == 0 ? roster.invitation() : new byte[0]);
      roster.grow(
          driver.fromAll(task, "greetings", position, mine, Greeting.class, hasty),
          position,
          hasty);
    }
    keep(roster.split(verdict, hasty));
    driver.fromAll(task, "communicators", rank, true, Boolean.class, hasty);
  }

  private Roster emptyRoster() {
    return cuda ? new GpuRoster(new NcclRoster(local.cuda())) : new CpuRoster(spec.mail());
  }

  private void keep(Collectives collectives) {
    local.keep(verdict.membership(), collectives);
  }

  private void keepIfAllGoesWell(Roster roster, Runnable connecting) {
    try {
      connecting.run();
    } catch (Throwable failure) { // Scala throws checked exceptions undeclared.
      roster.abort();
      throw failure;
    }
    local.keepRoster(
        new Resize.Enrolment(
            verdict.membership().epoch(), verdict.positionOf(rank), ranks, roster.canGrow()),
        roster);
  }
}
