package dev.gemmgrid.doctor;

import static dev.gemmgrid.doctor.FindingList.Severity.WARNING;

import dev.gemmgrid.cluster.Census.Member;
import dev.gemmgrid.cluster.Census.Reply;
import dev.gemmgrid.cluster.Notices;
import dev.gemmgrid.layout.Sizes;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import org.apache.spark.SparkConf;

/** The Spark settings that stop a barrier stage, or leave GPUs and cores idle. */
record SettingFindings(SparkConf conf, FindingList findings) {
  private static final String GPU_AMOUNT = "spark.task.resource.gpu.amount";
  private static final String LEGACY_LOCALITY = "spark.locality.wait.legacyResetOnTaskLaunch";
  private static final String SYNC_TIMEOUT = "spark.barrier.sync.timeout";
  private static final long LEAST_SYNC_SECONDS = 60;
  private static final long LEAST_OVERHEAD_MIB = 2048;

  static void addAll(SparkConf conf, Fleet fleet, FindingList findings) {
    var own = new SettingFindings(conf, findings);
    own.barrierStages();
    fleet.withGpus().forEach(executor -> own.slots(executor, fleet));
    if (fleet.gpuCount() > 0) {
      own.overhead();
    }
    if (fleet.usesNccl() && Notices.isSecured(conf)) {
      findings.add(WARNING, Notices.UNSECURED, "Keep it on a private network.");
    }
  }

  private void barrierStages() {
    boolean local = conf.get("spark.master").matches("local(\\[.*)?");
    if (!local && conf.getBoolean("spark.dynamicAllocation.enabled", false)) {
      findings.add(
          WARNING,
          "Dynamic allocation refuses barrier stages, so every product runs as broadcast",
          "Set spark.dynamicAllocation.enabled=false.");
    }
    if (conf.get("spark.databricks.clusterUsageTags.clusterScalingType", "")
        .equals("autoscaling")) {
      findings.add(
          WARNING,
          "Autoscaling removes workers that hold matrices, or that a barrier stage needs",
          "Give the cluster a fixed number of workers.");
    }
    if (conf.getBoolean(LEGACY_LOCALITY, false)) {
      findings.add(
          WARNING,
          LEGACY_LOCALITY + " aborts a barrier stage that cannot be placed at once",
          "Set it to false.");
    }
    if (conf.getTimeAsSeconds(SYNC_TIMEOUT, "365d") < LEAST_SYNC_SECONDS) {
      findings.add(
          WARNING,
          SYNC_TIMEOUT + "=" + conf.get(SYNC_TIMEOUT) + " fails ranks that are slow to load NCCL",
          "Remove it; spark.gemmgrid.timeout ends a stage that is stuck.");
    }
  }

  private void slots(Reply<HostFacts> executor, Fleet fleet) {
    Member member = executor.member();
    int gpus = executor.answer().gpus().size();
    int byCores = member.cores() / conf.getInt("spark.task.cpus", 1);
    // Executors that were given no GPUs of their own share the host's.
    int slots =
        !member.gpuAddresses().isEmpty()
            ? member.slots()
            : fleet.withGpus().stream()
                .map(Reply::member)
                .filter(other -> other.host().equals(member.host()))
                .mapToInt(Member::slots)
                .sum();
    if (slots < gpus) {
      findings.add(
          WARNING,
          member,
          "%d GPUs have task slots for only %d ranks".formatted(gpus, slots),
          "Add cores, or lower spark.task.cpus or " + GPU_AMOUNT + ".");
    } else if (member.slots() < byCores && byCores >= 2 * gpus) {
      findings.add(
          WARNING,
          member,
          "%s=%s lets only %d of %d tasks pack at once"
              .formatted(GPU_AMOUNT, conf.get(GPU_AMOUNT, ""), member.slots(), byCores),
          "Set it to " + shareOfGpu(Sizes.ceilDiv(byCores, gpus)) + ".");
    }
  }

  /** Only YARN and Kubernetes end an executor that takes more than it asked for. */
  private void overhead() {
    double factor = conf.getDouble("spark.executor.memoryOverheadFactor", 0.1);
    long byDefault = (long) (factor * conf.getSizeAsMb("spark.executor.memory", "1g"));
    long mebibytes = conf.getSizeAsMb("spark.executor.memoryOverhead", Long.toString(byDefault));
    if (conf.get("spark.master").matches("yarn|k8s:.*") && mebibytes < LEAST_OVERHEAD_MIB) {
      findings.add(
          WARNING,
          "CUDA and pinned memory lie outside the heap, and may get an executor killed",
          "Set spark.executor.memoryOverhead to 3g or more.");
    }
  }

  private static String shareOfGpu(long tasks) {
    return BigDecimal.ONE
        .divide(BigDecimal.valueOf(tasks), new MathContext(3, RoundingMode.DOWN))
        .toPlainString();
  }
}
