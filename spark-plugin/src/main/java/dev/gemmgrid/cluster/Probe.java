package dev.gemmgrid.cluster;

import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.spark.ThisJvm;
import java.io.Serializable;
import java.util.List;

/**
 * What an executor says of itself.
 *
 * @param whyNoGpu a line for the user, if it has no GPU
 * @param misconfigured whether that is because Spark's addresses match none of its GPUs
 */
record Probe(
    String executorId,
    List<Gpu> gpus,
    String whyNoGpu,
    boolean misconfigured,
    long heapBytes,
    long diskBytes)
    implements Serializable {

  static Probe ofThisExecutor(GpuAccess access) {
    long heap = Runtime.getRuntime().maxMemory();
    long disk = ThisJvm.freeDiskBytes();
    try {
      List<Gpu> gpus = access.ofThisExecutor();
      return new Probe(
          ThisJvm.executorId(), gpus, gpus.isEmpty() ? Gpus.whyNone() : "", false, heap, disk);
    } catch (DeviceException e) {
      return new Probe(
          ThisJvm.executorId(), List.of(), String.valueOf(e.getMessage()), true, heap, disk);
    }
  }
}
