package dev.gemmgrid.cluster;

import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.Meeting;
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
    Watch watch) {}
