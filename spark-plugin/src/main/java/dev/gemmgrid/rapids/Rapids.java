package dev.gemmgrid.rapids;

import dev.gemmgrid.cuda.GpuAddressSpace;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.MemoryPool;
import dev.gemmgrid.spark.TestAids;
import dev.gemmgrid.spark.ThisJvm;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkConf;
import org.jspecify.annotations.Nullable;

/** Whether Spark RAPIDS runs in this application, and what it holds on this executor. */
public final class Rapids {
  private static final String PLUGIN = "com.nvidia.spark.SQLPlugin";
  private static final String OUR_PLUGIN = "dev.gemmgrid.GemmGridPlugin";

  private Rapids() {}

  public static boolean isLoaded(SparkConf conf) {
    return plugins(conf).contains(PLUGIN);
  }

  /** Whether it will take a GPU, but only after our plugin has started. */
  public static boolean startsAfterGemmGrid(SparkConf conf) {
    List<String> plugins = plugins(conf);
    return plugins.indexOf(PLUGIN) > plugins.indexOf(OUR_PLUGIN) && whyInactive(conf) == null;
  }

  /** Why it has no GPU and no pool that could be shared, or null if it has. */
  public static @Nullable String whyInactive(SparkConf conf) {
    if (!isLoaded(conf)) {
      return "Spark RAPIDS is not loaded";
    }
    if (conf.get("spark.rapids.sql.mode", "").strip().equalsIgnoreCase("explainOnly")) {
      return "Spark RAPIDS is in explainOnly mode";
    }
    String missing = RapidsCall.firstMissing();
    return missing == null ? null : "this version of Spark RAPIDS lacks " + missing;
  }

  /** The GPU that it has taken, if any, and if gemmgrid can use that. */
  public static @Nullable Gpu gpu() {
    if (!isStarted()) {
      return null;
    }
    // cuDF answers with the device of its pool, whichever thread asks.
    long ordinal = RapidsCall.DEVICE.number(null);
    return Gpus.visible().stream().filter(gpu -> gpu.ordinal() == ordinal).findAny().orElse(null);
  }

  /** Its pool, or null if it leaves the GPU's memory to whoever asks CUDA for it. */
  public static @Nullable MemoryPool pool() {
    return isStarted() && RapidsCall.POOL_BYTES.number(null) > 0 ? RapidsPool.INSTANCE : null;
  }

  /** Where its batches are. Only tests name a {@code standIn} for the GPU's memory. */
  public static Memory memory(@Nullable String standIn) {
    long poolBytes = RapidsCall.POOL_BYTES.number(null);
    if (standIn != null) {
      return new Memory((AddressSpace) TestAids.make(standIn), RapidsPool.INSTANCE, poolBytes);
    }
    Gpu gpu = gpu();
    if (gpu == null) {
      throw new DeviceException(
          "Executor %s cannot use the GPU of Spark RAPIDS: %s. Set spark.gemmgrid.rapids.enabled to false."
              .formatted(ThisJvm.executorId(), Gpus.whyNone()));
    }
    return new Memory(
        GpuAddressSpace.of(gpu), RapidsPool.INSTANCE, poolBytes > 0 ? poolBytes : gpu.totalBytes());
  }

  /** The memory of Spark RAPIDS on this executor, and how much there is of it. */
  public record Memory(AddressSpace space, MemoryPool pool, long bytes) {}

  /** In the order in which Spark starts them. */
  private static List<String> plugins(SparkConf conf) {
    return Arrays.stream(conf.get("spark.plugins", "").split(",")).map(String::strip).toList();
  }

  private static boolean isStarted() {
    SparkConf conf = ThisJvm.conf();
    return conf != null && whyInactive(conf) == null && (Boolean) RapidsCall.IS_STARTED.get(null);
  }
}
