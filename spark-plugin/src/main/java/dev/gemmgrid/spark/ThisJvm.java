package dev.gemmgrid.spark;

import java.io.File;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.StorageUtils;
import org.apache.spark.util.ThreadUtils;
import org.apache.spark.util.Utils;
import org.jspecify.annotations.Nullable;

/** What Spark knows of this driver or executor, and keeps to itself. */
public final class ThisJvm {
  private ThisJvm() {}

  public static String executorId() {
    return SparkEnv.get().executorId();
  }

  /** Null where Spark has not started. */
  public static @Nullable SparkConf conf() {
    SparkEnv env = SparkEnv.get();
    return env == null ? null : env.conf();
  }

  /** Stands for the running application, of which a JVM may see several in turn. */
  public static Object application() {
    return SparkEnv.get();
  }

  /** Who serves this executor's shuffles. */
  public static BlockManagerId shuffleServer() {
    return SparkEnv.get().blockManager().shuffleServerId();
  }

  /** The room that blocks can spill to. */
  public static long freeDiskBytes() {
    return Arrays.stream(SparkEnv.get().blockManager().diskBlockManager().localDirs())
        .mapToLong(File::getUsableSpace)
        .sum();
  }

  /** It also sees the jars that were added to the application. */
  public static ClassLoader classLoader() {
    return Utils.getContextOrSparkClassLoader();
  }

  /** Unmaps a file now, and not at the next collection. */
  public static void unmap(ByteBuffer mapped) {
    StorageUtils.dispose(mapped);
  }

  public static Executor daemons(String name) {
    return ThreadUtils.newDaemonCachedThreadPool(name);
  }

  public static ScheduledExecutorService daemonTimer(String name) {
    return ThreadUtils.newDaemonSingleThreadScheduledExecutor(name);
  }
}
