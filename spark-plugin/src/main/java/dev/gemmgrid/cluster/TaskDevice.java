package dev.gemmgrid.cluster;

import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Meeting;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.spark.ThisJvm;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;

/**
 * Runs short programs within the tasks of someone else's stage. A task has its device for one call,
 * and waits for nobody meanwhile, so it takes turns with other tasks and with ranks.
 */
public final class TaskDevice implements Serializable {
  private static final long serialVersionUID = 1L;

  private final Backend backend;
  private final boolean needsGpu;
  private final List<Seat> seats;
  private final GpuAccess access;
  private final Duration timeout;
  private final int cpuThreads;

  /** On the driver. */
  public TaskDevice(SparkContext context, Cluster.Request request, int cpuThreads) {
    Application application = Application.of(context);
    RankAssignment assignment = application.cluster().assignment(request);
    application.notices().before(assignment, /* barrier= */ false);
    this.backend = assignment.backend();
    this.needsGpu = request.backend() == Backend.CUDA;
    this.seats = assignment.seats();
    this.access = application.cluster().gpuAccess();
    this.timeout = request.timeout();
    this.cpuThreads = cpuThreads;
  }

  /** In a task, as a rank on its own. It takes the CPU if the executor has no GPU. */
  public <T> T run(Function<Rank, T> work) {
    TaskContext task = TaskContext.get();
    var watch = new Watch(timeout, task::killTaskIfInterrupted);
    String here = ThisJvm.executorId();
    List<Gpu> gpus = backend == Backend.CUDA ? gpus(task, here) : List.of();
    if (gpus.isEmpty() && needsGpu) {
      throw new DeviceException("Executor " + here + " has no GPU: " + Gpus.whyNone());
    }
    Gpu gpu = gpus.isEmpty() ? null : gpus.get(task.partitionId() % gpus.size());
    var seat = new Seat(Blocks.here().host(), here, gpu, 0);
    try (LocalDevice local = LocalDevice.take(seat, watch)) {
      Device device = local.device(cpuThreads);
      return work.apply(
          new Rank(
              task, 0, List.of(seat), seat, device, local.residents(), null, Meeting.ALONE, watch));
    }
  }

  /** Where executors see each other's GPUs, each keeps to those that its ranks have. */
  private List<Gpu> gpus(TaskContext task, String here) {
    List<Gpu> allowed = access.of(task);
    List<String> planned =
        seats.stream().filter(seat -> seat.executorId().equals(here)).map(Seat::device).toList();
    List<Gpu> own = allowed.stream().filter(gpu -> planned.contains(gpu.uuid())).toList();
    return own.isEmpty() ? allowed : own;
  }
}
