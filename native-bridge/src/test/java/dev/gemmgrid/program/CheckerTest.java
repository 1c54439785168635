package dev.gemmgrid.program;

import static dev.gemmgrid.program.Programs.download;
import static dev.gemmgrid.program.Programs.receive;
import static dev.gemmgrid.program.Programs.recorded;
import static dev.gemmgrid.program.Programs.send;
import static dev.gemmgrid.program.Programs.square;
import static dev.gemmgrid.program.Programs.squareInto;
import static dev.gemmgrid.program.Programs.upload;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.program.Buffer.View;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class CheckerTest {
  private static final Group PAIR = Group.everyone(2);

  private final View a = square();
  private final View c = square();

  @Test
  void passesCleanPrograms() {
    Program sender = recorded(upload(a), send(1, a), squareInto(a, c), new Op.AllReduce(PAIR, c));
    Program receiver =
        recorded(receive(0, a), squareInto(a, c), new Op.AllReduce(PAIR, c), download(c));
    assertEquals(List.of(), Checker.problems(List.of(sender, receiver)));
  }

  @Test
  void findsAPlantedRace() {
    List<Program.Step> steps =
        new ArrayList<>(recorded(upload(a), squareInto(a, c), upload(a)).steps());
    steps.set(2, new Program.Step(steps.get(2).op(), List.of()));
    assertOnlyProblem("Race on rank 0 between step 1", new Program(steps, List.of()));
  }

  @Test
  void findsRanksThatBothSendFirst() {
    assertOnlyProblem(
        "Deadlock: rank 0 at step 1",
        recorded(upload(a), send(1, a), receive(1, c)),
        recorded(upload(a), send(0, a), receive(0, c)));
  }

  @Test
  void findsCollectivesInDifferentOrders() {
    var sum = new Op.AllReduce(PAIR, a);
    assertOnlyProblem(
        "Deadlock: rank 0 at step 1",
        recorded(upload(a), sum, new Op.AllGather(PAIR, 0, a)),
        recorded(upload(a), new Op.AllGather(PAIR, 1, a), sum));
  }

  @Test
  void findsMessagesOfDifferentSizes() {
    assertOnlyProblem(
        "Deadlock: rank 0 at step 1",
        recorded(upload(a), send(1, a)),
        recorded(receive(0, a.rows(0, 9))));
  }

  @Test
  void findsASubgroupThatOneRankLeavesOut() {
    assertOnlyProblem(
        "Deadlock: ranks 0 and 1 declare different subgroups",
        new Program(List.of(), List.of(PAIR)),
        recorded());
  }

  @Test
  void findsAReadOfARowThatNothingWrote() {
    assertOnlyProblem(
        "Rank 0 reads " + a + " before it is written",
        recorded(upload(a.rows(0, 4)), upload(a.rows(5, 5)), download(a)));
  }

  private static void assertOnlyProblem(String opening, Program... programs) {
    List<String> problems = Checker.problems(List.of(programs));
    assertEquals(1, problems.size(), problems::toString);
    assertTrue(problems.get(0).startsWith(opening), problems.get(0));
  }
}
