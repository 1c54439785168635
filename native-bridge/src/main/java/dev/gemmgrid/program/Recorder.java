package dev.gemmgrid.program;

import dev.gemmgrid.program.Buffer.View;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Turns operations, given in sequential order, into a program. Each waits for the last conflicting
 * operation of every other lane and for nothing else, which is all that overlap takes.
 */
public final class Recorder {
  private record Access(int step, Lane lane, View view, boolean write) {}

  private final List<Program.Step> steps = new ArrayList<>();
  private final List<Group> groups = new ArrayList<>();
  private final Map<Buffer, List<Access>> accesses = new HashMap<>();
  private final Runnable onEachOp;

  public Recorder() {
    this(() -> {});
  }

  public Recorder(Runnable onEachOp) {
    this.onEachOp = onEachOp;
  }

  /** Announces a subgroup. Every rank must, even one that never uses its own. */
  public void declare(Group group) {
    if (!groups.contains(group)) {
      groups.add(group);
    }
  }

  public void add(Op op) {
    onEachOp.run();
    Map<Lane, Integer> waits = new EnumMap<>(Lane.class);
    op.reads().forEach(view -> access(op.lane(), view, false, waits));
    op.writes().forEach(view -> access(op.lane(), view, true, waits));
    steps.add(new Program.Step(op, List.copyOf(waits.values())));
  }

  public Program program() {
    return new Program(List.copyOf(steps), List.copyOf(groups));
  }

  private void access(Lane lane, View view, boolean write, Map<Lane, Integer> waits) {
    List<Access> earlier = accesses.computeIfAbsent(view.buffer(), buffer -> new ArrayList<>());
    for (Access other : earlier) {
      if (other.lane != lane && (write || other.write) && other.view.overlaps(view)) {
        waits.merge(other.lane, other.step, Math::max);
      }
    }
    // Whatever would conflict with a forgotten access conflicts with this one, which follows it.
    earlier.removeIf(
        other -> view.contains(other.view) && (write || (other.lane == lane && !other.write)));
    earlier.add(new Access(steps.size(), lane, view, write));
  }
}
