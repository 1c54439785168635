package dev.gemmgrid.cluster;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.spark.SparkConf;

/** Warns, once for each, of what the user may not expect of the devices that a job runs on. */
public final class Notices {
  public static final String UNSECURED =
      "Spark's authentication and encryption do not cover NCCL's traffic between GPUs";

  private static final List<String> SECURITY_SETTINGS =
      List.of("spark.authenticate", "spark.network.crypto.enabled", "spark.ssl.rpc.enabled");

  private final boolean secured;
  private final Consumer<String> log;
  private final Set<String> given = ConcurrentHashMap.newKeySet();

  Notices(SparkConf conf, Consumer<String> log) {
    this.secured = isSecured(conf);
    this.log = log;
  }

  public static boolean isSecured(SparkConf conf) {
    return SECURITY_SETTINGS.stream().anyMatch(key -> conf.getBoolean(key, false));
  }

  /** Before a job, whose ranks talk to each other only if it has a {@code barrier} stage. */
  public void before(RankAssignment assignment, boolean barrier) {
    if (assignment.fallbackReason() != null) {
      once("gemmgrid runs on the CPU: " + assignment.fallbackReason());
    }
    if (assignment.note() != null) {
      once("gemmgrid: " + assignment.note());
    }
    if (secured
        && barrier
        && assignment.backend() == Backend.CUDA
        && assignment.seats().size() > 1) {
      once("gemmgrid: " + UNSECURED + ". Keep it on a private network.");
    }
  }

  private void once(String warning) {
    if (given.add(warning)) {
      log.accept(warning);
    }
  }
}
