package dev.gemmgrid.exec.job;

import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.op.Schedule;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.program.Hints;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.store.Literal;
import dev.gemmgrid.store.Store;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A schedule, bound to the stores and devices that it runs on. Maps go by the matrices' ids.
 *
 * @param markers of the persisted matrices, inputs and results
 * @param slabLimit the most bytes in a slab of a result
 */
public record Job(
    Schedule schedule,
    Map<Integer, Input> inputs,
    Map<Integer, Blocks> markers,
    Memory memory,
    Hints hints,
    long slabLimit)
    implements Serializable {

  /**
   * A matrix in slabs, or one that travels with the job.
   *
   * @param name what errors call it
   * @param owners who uploads which rows, or has them already, if ranks sit as planned
   * @param followsSlabs whether a barrier stage should rather go by where the slabs are by then
   */
  public record Input(
      @Nullable Store store,
      @Nullable Literal literal,
      String name,
      RowOwners owners,
      boolean followsSlabs)
      implements Serializable {}

  /**
   * A rank's device memory.
   *
   * @param limit for its program and persisted matrices together
   * @param planned what its program is expected to take
   */
  public record Memory(double limit, double planned) implements Serializable {}

  List<JobMatrix> resultsOnHost() {
    return schedule.steps().stream()
        .flatMap(step -> step.operation().results().stream())
        .filter(JobMatrix::onHost)
        .toList();
  }
}
