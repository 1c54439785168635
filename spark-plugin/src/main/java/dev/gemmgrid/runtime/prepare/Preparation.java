package dev.gemmgrid.runtime.prepare;

import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.pack.ComputedRows;
import dev.gemmgrid.runtime.pack.PackInput;
import dev.gemmgrid.runtime.spark.TaskRdd;
import dev.gemmgrid.runtime.store.Store;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.SparkContext;

/**
 * Runs steps over a store's rows. A step for columns costs one pass that only reads; all steps
 * together write one copy.
 *
 * @param pieces the stored rows behind those of the result, in order
 */
public record Preparation(SparkContext context, List<TaskRdd.Task<Indices>> pieces) {
  /** Measures the columns now, and returns the rows that are still to be packed. */
  public PackInput open(Store store, Indices cols, List<Step> steps) {
    var rows = new AdjustedRows(store, cols, List.of());
    for (Step step : steps) {
      Adjustment adjustment = step.adjustment();
      rows = rows.then(step.eachRow() ? ofRows(adjustment) : ofColumns(adjustment, rows));
    }
    return ComputedRows.of(
        context, pieces, List.of(store.handles()), rows::read, rows.type(), rows.width());
  }

  private static AdjustedRows.Change ofRows(Adjustment adjustment) {
    return row -> {
      Tally tally = adjustment.newTally(1);
      tally.add(row, 0);
      adjustment.apply(row, new double[] {tally.result(0)}, 0);
    };
  }

  private AdjustedRows.Change ofColumns(Adjustment adjustment, AdjustedRows rows) {
    Tally total = adjustment.newTally(rows.width());
    TaskRdd.ask(
            context,
            "measure columns",
            onePieceEachCore(),
            List.of(rows.store().handles()),
            Tally.class,
            (piece, task) -> {
              Tally tally = adjustment.newTally(rows.width());
              rows.read(piece, task).forEachRemaining(row -> tally.add(row, 1));
              return tally;
            })
        .forEach(total::merge);
    double[] measures = new double[rows.width()];
    Arrays.setAll(measures, total::result);
    return row -> adjustment.apply(row, measures, 1);
  }

  /** Each task sends the driver a tally, so their number must not grow with the rows. */
  private List<TaskRdd.Task<Indices>> onePieceEachCore() {
    Map<Optional<String>, List<Indices>> byLocation = new LinkedHashMap<>();
    for (TaskRdd.Task<Indices> piece : pieces) {
      byLocation
          .computeIfAbsent(Optional.ofNullable(piece.location()), location -> new ArrayList<>())
          .add(piece.input());
    }
    int cores = Math.max(1, context.defaultParallelism() / Math.max(1, byLocation.size()));
    List<TaskRdd.Task<Indices>> joined = new ArrayList<>();
    byLocation.forEach(
        (location, held) -> {
          for (int core = 0; core < Math.min(cores, held.size()); core++) {
            var rows = new Indices.Builder();
            for (int piece = core; piece < held.size(); piece += cores) {
              rows.addAll(held.get(piece));
            }
            joined.add(new TaskRdd.Task<>(rows.build(), location.orElse(null)));
          }
        });
    return joined;
  }
}
