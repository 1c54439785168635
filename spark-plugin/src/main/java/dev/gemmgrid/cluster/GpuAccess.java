package dev.gemmgrid.cluster;

import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.rapids.Rapids;
import dev.gemmgrid.spark.Executors;
import dev.gemmgrid.spark.ThisJvm;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.resource.ResourceInformation;

/**
 * Which GPUs Spark lets an executor, and a task in it, use.
 *
 * @param addresses by executor; one that Spark gave none may use all that it sees
 * @param exclusive whether Spark gives each task whole GPUs of its own
 */
record GpuAccess(Map<String, List<String>> addresses, boolean exclusive) implements Serializable {
  static GpuAccess among(Executors scheduler, List<Executors.Executor> executors) {
    return new GpuAccess(
        executors.stream()
            .collect(Collectors.toMap(Executors.Executor::id, Executors.Executor::gpuAddresses)),
        scheduler.gpusPerTask() >= 1);
  }

  /** The GPU of Spark RAPIDS, or else those behind Spark's addresses, or else all visible ones. */
  static List<Gpu> resolve(List<String> addresses) {
    Gpu shared = Rapids.gpu();
    if (shared != null) {
      return List.of(shared);
    }
    return addresses.isEmpty() ? Gpus.visible() : Gpus.at(addresses);
  }

  List<Gpu> ofThisExecutor() {
    return resolve(addresses.getOrDefault(ThisJvm.executorId(), List.of()));
  }

  /** Tasks with fractions of a GPU may all be given the same one, so they may take the others. */
  List<Gpu> of(TaskContext task) {
    ResourceInformation given = task.resourcesJMap().get(Executors.GPU);
    if (given == null) {
      return ofThisExecutor();
    }
    List<Gpu> own = resolve(List.of(given.addresses()));
    return exclusive || !addresses.containsKey(ThisJvm.executorId())
        ? own
        : Stream.concat(own.stream(), ofThisExecutor().stream()).distinct().toList();
  }
}
