package dev.gemmgrid.spark;

import dev.gemmgrid.spark.compat.SparkCompat;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.ExecutorAllocationClient;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.status.api.v1.ExecutorSummary;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** What Spark's scheduler knows of the executors that are alive. */
public final class Executors {
  /** The name of the resource. */
  public static final String GPU = "gpu";

  private static final Duration POLL = Duration.ofMillis(20);

  /** An executor, and how many tasks it runs at once. */
  public record Executor(
      String id, String host, int cores, int slots, List<String> gpuAddresses, Instant registered) {
    public Duration age() {
      return Duration.between(registered, Instant.now());
    }
  }

  /** An executor that has gone, and Spark's words on why. */
  public record Loss(String executorId, String reason, Instant time) {}

  private final SparkContext context;

  public Executors(SparkContext context) {
    this.context = context;
  }

  public int slots() {
    return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile());
  }

  /** Waits until the executors are enough, but no longer than {@code patience}. */
  public List<Executor> await(Predicate<List<Executor>> enough, Duration patience) {
    long deadline = System.nanoTime() + patience.toNanos();
    List<Executor> executors = alive();
    while (!enough.test(executors) && System.nanoTime() < deadline && !context.isStopped()) {
      LockSupport.parkNanos(POLL.toNanos());
      executors = alive();
    }
    return executors;
  }

  public List<Executor> alive() {
    if (context.isLocal()) {
      int cores = slots() * context.conf().getInt("spark.task.cpus", 1);
      return List.of(new Executor("driver", "localhost", cores, slots(), List.of(), Instant.EPOCH));
    }
    List<String> ids = ids();
    return summaries()
        .filter(summary -> ids.contains(summary.id()))
        .map(this::describe)
        .sorted(Comparator.comparing(Executor::host).thenComparing(Executor::id))
        .toList();
  }

  /** Whether the status store, which lags behind the scheduler, has caught up with it. */
  public boolean areAll(List<Executor> executors) {
    return executors.size() == ids().size();
  }

  /** Of those that the scheduler gives tasks. It is never out of date, and starts no job. */
  public List<String> ids() {
    if (!(context.schedulerBackend() instanceof ExecutorAllocationClient scheduler)) {
      return List.of("driver");
    }
    return SparkCompat.callForList(context, "getExecutorIds").stream()
        .map(String.class::cast)
        .filter(scheduler::isExecutorActive)
        .toList();
  }

  public Optional<Loss> lastLoss() {
    List<String> ids = ids();
    return summaries()
        .filter(summary -> !ids.contains(summary.id()))
        .map(
            summary ->
                new Loss(
                    summary.id(),
                    summary.removeReason().isEmpty()
                        ? "no reason yet"
                        : summary.removeReason().get(),
                    summary.removeTime().isEmpty()
                        ? Instant.now()
                        : summary.removeTime().get().toInstant()))
        .max(Comparator.comparing(Loss::time));
  }

  private Stream<ExecutorSummary> summaries() {
    return SparkCompat.callForList(context.statusStore(), "executorList", false).stream()
        .map(ExecutorSummary.class::cast)
        .filter(summary -> summary.totalCores() > 0);
  }

  private Executor describe(ExecutorSummary summary) {
    Option<ResourceInformation> gpus = summary.resources().get(GPU);
    List<String> addresses = gpus.isEmpty() ? List.of() : List.of(gpus.get().addresses());
    double amount = gpusPerTask();
    int slots = summary.maxTasks();
    if (amount > 0) {
      int byGpus =
          (int)
              (amount < 1 ? addresses.size() * Math.floor(1 / amount) : addresses.size() / amount);
      slots = Math.min(slots, byGpus);
    }
    String host = summary.hostPort().replaceFirst(":\\d+$", "");
    return new Executor(
        summary.id(), host, summary.totalCores(), slots, addresses, summary.addTime().toInstant());
  }

  public double gpusPerTask() {
    return context.conf().getDouble("spark.task.resource.gpu.amount", 0);
  }

  public @Nullable String location(String host, String executorId) {
    return context.isLocal() ? null : TaskRdd.onExecutor(host, executorId);
  }
}
