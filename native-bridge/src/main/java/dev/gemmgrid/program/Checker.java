package dev.gemmgrid.program;

import dev.gemmgrid.program.Buffer.View;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * Finds races, reads of memory that nothing wrote, and deadlocks across ranks, with no device. It
 * compares every pair of steps, and so shares no shortcut with the {@link Recorder} it checks.
 */
public final class Checker {
  private Checker() {}

  /** What is wrong with the programs of all ranks, a line each. */
  public static List<String> problems(List<Program> programs) {
    List<String> problems = new ArrayList<>();
    for (int rank = 0; rank < programs.size(); rank++) {
      findRaces(rank, programs.get(rank), problems);
      findUnwrittenReads(rank, programs.get(rank), problems);
      if (!groupShapes(programs.get(rank)).equals(groupShapes(programs.get(0)))) {
        problems.add("Deadlock: ranks 0 and " + rank + " declare different subgroups");
      }
    }
    try {
      Simulator.run(programs, new Speeds(1, 1, 1, 0));
    } catch (Simulator.DeadlockException deadlock) {
      problems.add(String.valueOf(deadlock.getMessage()));
    }
    return problems;
  }

  private static List<Group> groupShapes(Program program) {
    return program.groups().stream().map(g -> new Group(0, g.stride(), g.size())).toList();
  }

  private static void findRaces(int rank, Program program, List<String> problems) {
    List<BitSet> endedBefore = new ArrayList<>();
    Map<Lane, Integer> lastInLane = new EnumMap<>(Lane.class);
    for (Program.Step step : program.steps()) {
      int number = endedBefore.size();
      List<Integer> predecessors = new ArrayList<>(step.waits());
      Integer previous = lastInLane.put(step.op().lane(), number);
      if (previous != null) {
        predecessors.add(previous);
      }
      var ended = new BitSet();
      for (int predecessor : predecessors) {
        ended.or(endedBefore.get(predecessor));
        ended.set(predecessor);
      }
      endedBefore.add(ended);
      for (int other = ended.nextClearBit(0);
          other < number;
          other = ended.nextClearBit(other + 1)) {
        Op unordered = program.steps().get(other).op();
        if (disturbs(unordered, step.op()) || disturbs(step.op(), unordered)) {
          problems.add(
              "Race on rank %d between step %d, %s, and step %d, %s"
                  .formatted(rank, other, unordered, number, step.op()));
        }
      }
    }
  }

  private static boolean disturbs(Op writer, Op other) {
    return writer.writes().stream()
        .anyMatch(
            view ->
                other.reads().stream().anyMatch(view::overlaps)
                    || other.writes().stream().anyMatch(view::overlaps));
  }

  private static void findUnwrittenReads(int rank, Program program, List<String> problems) {
    List<View> written = new ArrayList<>();
    for (Program.Step step : program.steps()) {
      for (View view : step.op().reads()) {
        if (view.buffer().retained() == null && !covered(view, written)) {
          problems.add("Rank " + rank + " reads " + view + " before it is written: " + step.op());
        }
      }
      written.addAll(step.op().writes());
    }
  }

  private static boolean covered(View view, List<View> written) {
    long reached = view.offset();
    for (View part :
        written.stream()
            .filter(view::overlaps)
            .sorted(Comparator.comparingLong(View::offset))
            .toList()) {
      if (part.offset() <= reached) {
        reached = Math.max(reached, part.end());
      }
    }
    return reached >= view.end();
  }
}
