package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.program.DeviceException;
import java.io.File;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkEnv;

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
    SparkEnv env = SparkEnv.get();
    long heap = Runtime.getRuntime().maxMemory();
    long disk =
        Arrays.stream(env.blockManager().diskBlockManager().localDirs())
            .mapToLong(File::getUsableSpace)
            .sum();
    try {
      List<Gpu> gpus = access.ofThisExecutor();
      return new Probe(
          env.executorId(), gpus, gpus.isEmpty() ? Gpus.whyNone() : "", false, heap, disk);
    } catch (DeviceException e) {
      return new Probe(
          env.executorId(), List.of(), String.valueOf(e.getMessage()), true, heap, disk);
    }
  }
}
