package dev.gemmgrid.cluster;

import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.spark.ThisJvm;
import java.io.Serializable;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.TaskContext;

/** All that a task needs. {@code seats} are the planned ones, which Spark need not honour. */
record StageSpec(
    long id,
    RankJob work,
    StageTerms terms,
    Backend backend,
    List<Seat> seats,
    int cpuThreads,
    GpuAccess access,
    Blocks mail)
    implements Serializable {

  /** The GPUs that a task may use, those planned for its executor first. */
  List<Gpu> gpusFor(TaskContext task) {
    if (backend == Backend.CPU) {
      return List.of();
    }
    String here = ThisJvm.executorId();
    List<String> planned =
        seats.stream().filter(seat -> seat.executorId().equals(here)).map(Seat::device).toList();
    return access.of(task).stream()
        .sorted(Comparator.comparing(gpu -> !planned.contains(gpu.uuid())))
        .toList();
  }
}
