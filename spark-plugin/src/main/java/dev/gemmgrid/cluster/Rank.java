package dev.gemmgrid.cluster;

import dev.gemmgrid.cuda.loader.ProcessEnvironment;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.Hints;
import dev.gemmgrid.program.Meeting;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Symmetry;
import dev.gemmgrid.program.Watch;
import java.util.List;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * A task that has its device.
 *
 * @param seats of all ranks; in ordinary tasks, those that were planned
 * @param seat where this task really is
 * @param collectives null for a rank on its own
 * @param meeting of the ranks in this executor, for each program that is given collectives
 */
public record Rank(
    TaskContext task,
    int number,
    List<Seat> seats,
    Seat seat,
    Device device,
    Residents residents,
    @Nullable Collectives collectives,
    Meeting meeting,
    Watch watch) {

  /**
   * The program with its hints, which name the groups that may have windows. All ranks call it,
   * once.
   */
  public Program agreeOn(Program program, Hints hints) {
    // A graph is replayed at the same addresses, and each program's windows are allocated anew.
    if (collectives == null || !hints.registerBuffers() || hints.replayGraphs()) {
      return program.with(hints);
    }
    String alias = seat.gpu() == null ? "" : ProcessEnvironment.get(NcclSetUp.HOST_ID).orElse("");
    Symmetry mine = Symmetry.of(program, seat.host() + "/" + alias);
    List<Symmetry> all =
        new Protocol().fromAll(task, "buffers", number, mine, Symmetry.class, watch);
    return program.with(hints.withSymmetric(Symmetry.groupsOf(all)));
  }
}
