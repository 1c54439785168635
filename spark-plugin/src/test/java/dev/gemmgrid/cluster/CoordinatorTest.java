package dev.gemmgrid.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.cluster.Protocol.CheckIn;
import dev.gemmgrid.cluster.Protocol.CheckOut;
import dev.gemmgrid.cluster.Protocol.Failure;
import dev.gemmgrid.cluster.Protocol.GangId;
import dev.gemmgrid.cluster.Protocol.Membership;
import dev.gemmgrid.cluster.Protocol.Reply;
import dev.gemmgrid.cluster.Protocol.Verdict;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.program.GpuSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CoordinatorTest implements Coordinator.Scheduler {
  private final List<String> calls = new ArrayList<>();
  private String loss = "";
  private final Coordinator coordinator = new Coordinator(this);
  private final Map<String, Membership> held = new HashMap<>();
  private final Map<String, Resize.Enrolment> enrolled = new HashMap<>();
  private boolean resizes;
  private boolean canGrow = true;
  private int stages;

  @Override
  public void kill(long taskId, String reason) {
    calls.add("kill " + taskId);
  }

  @Override
  public void cancel(int stageId, String reason) {
    calls.add("cancel " + stageId + ": " + reason);
  }

  @Override
  public void replace(String executorId) {
    calls.add("replace " + executorId);
  }

  @Override
  public String lossNote() {
    return loss;
  }

  @Test
  void eightTasksThatAllSeeEightGpusGetOneEach() {
    List<CheckIn> tasks =
        IntStream.range(0, 8)
            .mapToObj(n -> task(1, 8, n, "driver", 0, 1, 2, 3, 4, 5, 6, 7))
            .toList();
    assertEquals(
        IntStream.range(0, 8).mapToObj(n -> "GPU-" + n).toList(),
        verdicts(tasks).stream().map(CoordinatorTest::device).sorted().toList());
  }

  @Test
  void aTaskMovesAsideForOneThatHasNoOtherGpu() {
    List<Verdict> verdicts = verdicts(List.of(task(1, 2, 0, "a", 0, 1), task(1, 2, 1, "b", 0)));
    assertEquals(
        List.of("GPU-1", "GPU-0"), verdicts.stream().map(CoordinatorTest::device).toList());
  }

  @Test
  void ranksBelongToGpusSoTheCommunicatorIsKeptWhenPartitionsMove() {
    List<Verdict> first = verdicts(List.of(task(1, 2, 0, "a", 0), task(1, 2, 1, "b", 1)));
    first.forEach(verdict -> held.put(device(verdict), verdict.membership()));
    finish(1, 0, 1);
    List<Verdict> second = verdicts(List.of(task(2, 2, 2, "b", 1), task(2, 2, 3, "a", 0)));

    assertTrue(first.get(0).bootstrap());
    assertFalse(second.get(0).bootstrap());
    assertEquals(first.get(1).rank(), second.get(0).rank());
    assertEquals(1, coordinator.bootstraps());

    finish(2, 2, 3);
    held.remove("GPU-1");
    assertTrue(verdicts(List.of(task(3, 2, 4, "a", 0), task(3, 2, 5, "b", 1))).get(0).bootstrap());
  }

  @Test
  void aRosterShrinksAndGrowsAtItsEndWhileRanksKeepTheOrderOfSeats() {
    resizes = true;
    assertTrue(connect(0, 1, 2, 3).bootstrap());
    assertEquals(new Resize(List.of(1), 3, List.of(0, 1, 2)), connect(0, 2, 3).resize());
    assertEquals(new Resize(List.of(), 3, List.of(0, 2, 3, 1)), connect(0, 1, 2, 3).resize());
    // The roster now has the GPUs 0, 2, 3 and 1.
    assertEquals(new Resize(List.of(0, 2), 2, List.of(1, 0, 2)), connect(1, 2, 4).resize());
    Verdict kept = connect(1, 2, 4);
    assertFalse(kept.bootstrap());
    assertNull(kept.resize());
    assertEquals(1, coordinator.bootstraps());
  }

  @Test
  void theSameRanksGetANewCommunicatorFromTheirRosterAfterAFailure() {
    resizes = true;
    long epoch = connect(0, 1).membership().epoch();
    held.clear();
    Verdict next = connect(0, 1);
    assertEquals(new Resize(List.of(), 2, List.of(0, 1)), next.resize());
    assertEquals(epoch + 1, next.membership().epoch());
  }

  @Test
  void aRosterThatCannotGrowStillShrinks() {
    resizes = true;
    canGrow = false;
    connect(0, 1, 2);
    assertFalse(connect(0, 1).bootstrap());
    assertTrue(connect(0, 1, 2).bootstrap());
  }

  @Test
  void oneStayerIsTooFew() {
    resizes = true;
    connect(0, 1);
    assertTrue(connect(1, 2).bootstrap());
  }

  @Test
  void aRosterIsNotTrustedAfterAResizeThatItsHoldersMissed() {
    resizes = true;
    connect(0, 1, 2, 3);
    var before = Map.copyOf(enrolled);
    connect(0, 1, 2);
    held.clear();
    enrolled.putAll(before);
    assertTrue(connect(0, 1, 2).bootstrap());
  }

  @Test
  void withoutTheSettingARosterIsIgnored() {
    resizes = true;
    connect(0, 1, 2);
    resizes = false;
    assertTrue(connect(0, 1).bootstrap());
  }

  @Test
  void partsComeBackInTheOrderOfRanksOnceAllAreIn() {
    verdicts(List.of(task(1, 2, 0, "a", 0), task(1, 2, 1, "b", 1)));
    var gang = new GangId(1, 0);
    assertInstanceOf(
        Protocol.Wait.class, coordinator.collect(new Protocol.Part(gang, "x", 1, "b")));
    assertInstanceOf(
        Protocol.Wait.class, coordinator.collect(new Protocol.Part(gang, "y", 0, "c")));
    assertEquals(
        new Protocol.Parts(List.of("a", "b")),
        coordinator.collect(new Protocol.Part(gang, "x", 0, "a")));
  }

  @Test
  void twoTasksOnOneGpuAreRefused() {
    coordinator.checkIn(task(1, 2, 0, "a", 0));
    assertEquals(
        new Protocol.Refusal(
            "Spark put ranks 0 and 1 on one GPU, GPU-0 of host node. Set spark.task.resource.gpu.amount=1, or raise spark.locality.wait."),
        coordinator.checkIn(task(1, 2, 1, "a", 0)));
  }

  @Test
  void aClashAfterALossNamesTheLossAndTheWayOn() {
    loss = " Executor b was lost (killed).";
    coordinator.checkIn(task(1, 2, 0, "a", 0));
    var refusal = (Protocol.Refusal) coordinator.checkIn(task(1, 2, 1, "a", 0));
    assertTrue(refusal.reason().contains(loss) && refusal.reason().endsWith("once more."));
  }

  @Test
  void oneStageAtATimeIsAdmitted() {
    assertInstanceOf(Verdict.class, coordinator.checkIn(task(1, 1, 0, "a", 0)));
    assertInstanceOf(Protocol.Wait.class, coordinator.checkIn(task(2, 1, 1, "a", 0)));
    finish(1, 0);
    assertInstanceOf(Verdict.class, coordinator.checkIn(task(2, 1, 1, "a", 0)));
  }

  @Test
  void aFailedTaskEndsTheOthersAndItsErrorIsTheOneReported() {
    verdicts(List.of(task(1, 3, 0, "a", 0), task(1, 3, 1, "b", 1), task(1, 3, 2, "c", 2)));
    assertInstanceOf(Protocol.Noted.class, report("the cause", true));
    assertInstanceOf(Protocol.Wait.class, report("a peer went away", false));
    finish(1, 0, 1);
    coordinator.taskEnded(new GangId(1, 0), 1, false);

    assertEquals(List.of("cancel 1: the cause", "kill 2"), calls);
    assertEquals("the cause", coordinator.takeFailure(1).message());
  }

  @Test
  void aRankThatWaitsHearsOfAnothersProgress() {
    verdicts(List.of(task(1, 2, 0, "a", 0), task(1, 2, 1, "b", 1)));
    coordinator.pulse(new Protocol.Pulse(new GangId(1, 0), Duration.ZERO));
    var all =
        (Protocol.Pulse)
            coordinator.pulse(new Protocol.Pulse(new GangId(1, 0), Duration.ofDays(1)));
    assertTrue(all.idleTime().toHours() < 1);
  }

  @Test
  void aStuckRankLosesItsExecutorAndHoldsUpNoOtherStage() {
    assertInstanceOf(Verdict.class, coordinator.checkIn(task(1, 1, 0, "a", 0)));
    coordinator.giveUpOn(new Protocol.Stuck(new GangId(1, 0), 0, "a"));
    assertEquals(List.of("replace a"), calls);
    assertInstanceOf(Verdict.class, coordinator.checkIn(task(2, 1, 1, "b", 1)));
  }

  /** Runs a stage with an executor for each GPU, whose ranks keep what they connect. */
  private Verdict connect(int... gpus) {
    int stage = ++stages;
    List<Verdict> verdicts =
        verdicts(
            IntStream.of(gpus)
                .mapToObj(gpu -> task(stage, gpus.length, gpu, "e" + gpu, gpu))
                .toList());
    for (Verdict verdict : verdicts) {
      if (verdict.bootstrap() || verdict.resize() != null) {
        held.put(device(verdict), verdict.membership());
        enrolled.put(
            device(verdict),
            new Resize.Enrolment(
                verdict.membership().epoch(),
                verdict.positionOf(verdict.rank()),
                gpus.length,
                canGrow));
      }
    }
    finish(stage, IntStream.of(gpus).asLongStream().toArray());
    return verdicts.get(0);
  }

  private Reply report(String message, boolean fatal) {
    return coordinator.report(
        new Protocol.Report(new GangId(1, 0), 1, new Failure(message, fatal, null)));
  }

  private List<Verdict> verdicts(List<CheckIn> tasks) {
    tasks.forEach(coordinator::checkIn);
    return tasks.stream().map(coordinator::checkIn).map((Reply reply) -> (Verdict) reply).toList();
  }

  private void finish(int stage, long... tasks) {
    for (long task : tasks) {
      coordinator.checkOut(new CheckOut(new GangId(stage, 0), task));
    }
  }

  private static String device(Verdict verdict) {
    return verdict.seats().get(verdict.rank()).device();
  }

  private CheckIn task(int stage, int ranks, long id, String executor, int... gpus) {
    List<Gpu> usable =
        IntStream.of(gpus).mapToObj(n -> new Gpu(n, "GPU-" + n, "H100", 1, GpuSpec.H100)).toList();
    var applicant = new Seating.Applicant("node", executor, usable);
    return new CheckIn(
        new GangId(stage, 0),
        stage,
        ranks,
        id,
        Backend.CUDA,
        new StageTerms(
            true, false, Duration.ofSeconds(1), new StageTerms.Wiring(0, false, resizes)),
        applicant,
        Map.copyOf(held),
        Map.copyOf(enrolled));
  }
}
