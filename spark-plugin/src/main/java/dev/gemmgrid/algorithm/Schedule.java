package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Program;
import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The operations of one job, in order, each with its plan. A rank runs them as one program. */
public record Schedule(List<Step> steps) implements Serializable {
  public record Step(Operation operation, Plan plan) implements Serializable {}

  /**
   * A rank's program.
   *
   * @param strips by the id of each result, the lists of rows that the rank ends up with. Each
   *     download names one of them; what none covers is zero.
   */
  public record Recording(Program program, Map<Integer, List<Indices>> strips) {}

  /** All that are read or written, in the order of their first use. */
  public List<Matrix> matrices() {
    Map<Integer, Matrix> byId = new LinkedHashMap<>();
    for (Step step : steps) {
      step.operation.matrices().forEach(matrix -> byId.putIfAbsent(matrix.id(), matrix));
    }
    return List.copyOf(byId.values());
  }

  public int ranks() {
    return steps.get(0).plan.ranks();
  }

  /**
   * Whether the ranks talk to each other. A result that is used again must be fetched from them.
   */
  public boolean needsBarrier() {
    return steps.stream().anyMatch(step -> step.plan.algorithm().needsBarrier())
        || (ranks() > 1 && steps.size() > 1);
  }

  public Recording record(int rank, Places places) {
    List<Operation> operations = steps.stream().map(Step::operation).toList();
    var studio = new Studio(operations, rank, ranks(), places);
    for (int number = 0; number < steps.size(); number++) {
      Operations.loop(studio, operations.get(number), steps.get(number).plan).record();
      studio.freeAfter(number, operations.get(number));
    }
    return new Recording(studio.recorder.program(), studio.strips());
  }
}
