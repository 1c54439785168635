package dev.gemmgrid.compile;

import dev.gemmgrid.op.Schedule;
import dev.gemmgrid.plan.Decision;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.plan.Operation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * A job's plan in words. It holds on to no expression, since a result keeps it for good.
 *
 * @param origins of the inputs, by id
 * @param notes lines on the devices, which follow the first step
 */
public record Explanation(
    Schedule schedule,
    List<Decision> decisions,
    Map<Integer, Supplier<String>> origins,
    List<String> notes,
    List<String> padding) {
  public List<String> lines() {
    List<String> lines = new ArrayList<>();
    Map<Integer, Integer> makers = new HashMap<>();
    for (int step = 0; step < decisions.size(); step++) {
      Operation operation = schedule.steps().get(step).operation();
      lines.add((decisions.size() > 1 ? (step + 1) + ". " : "") + operation.describe());
      if (step == 0) {
        lines.addAll(notes);
      }
      decisions.get(step).explanation().get().forEach(line -> lines.add("  " + line));
      operation
          .roles()
          .forEach(
              (role, operand) ->
                  lines.add("  %-10s %s".formatted(role + ":", origin(operand, makers))));
      for (JobMatrix result : operation.results()) {
        makers.put(result.id(), step + 1);
      }
    }
    padding.forEach(line -> lines.add("  padding:   " + line));
    return lines;
  }

  private String origin(Operand operand, Map<Integer, Integer> makers) {
    JobMatrix matrix = operand.matrix();
    Supplier<String> input = origins.get(matrix.id());
    String origin =
        input == null
            ? "the result of step " + makers.get(matrix.id()) + ", on the devices"
            : input.get() + (matrix.onDevices() ? ", persisted on the devices" : "");
    return origin + (operand.transposed() ? ", transposed" : "");
  }
}
