package dev.gemmgrid.cluster;

import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.spark.Executors;
import dev.gemmgrid.spark.Executors.Executor;
import dev.gemmgrid.spark.TaskRdd;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkContext;

/**
 * Every executor's answer to one question.
 *
 * @param silent the executors on which no task could be placed
 */
public record Census<T>(List<Reply<T>> replies, List<String> silent) {
  private static final int ROUNDS = 3;

  /**
   * An executor as the planner sees it.
   *
   * @param gpuAddresses those that Spark gave it
   * @param whyNoGpu a line for the user, if it can use none
   */
  public record Member(
      String id, String host, int cores, int slots, List<String> gpuAddresses, String whyNoGpu) {}

  public record Reply<T>(Member member, T answer) {}

  /** Runs on an executor, which may use these GPUs. */
  public interface Question<T> extends Serializable {
    T answer(List<Gpu> gpus);
  }

  private record Form(Probe probe, Serializable answer) implements Serializable {}

  /** Waits until no more executors are expected, and asks those. */
  public static <T extends Serializable> Census<T> take(
      SparkContext context, Duration timeout, Class<T> type, Question<T> question) {
    Application.of(context).cluster().awaitStartUp(timeout);
    var executors = new Executors(context);
    List<Executor> alive = executors.alive();
    GpuAccess access = GpuAccess.among(executors, alive);
    Map<String, Form> forms = new HashMap<>();
    for (int round = 0; round < ROUNDS; round++) {
      List<TaskRdd.Task<String>> tasks =
          alive.stream()
              .filter(executor -> !forms.containsKey(executor.id()))
              .map(absent -> new TaskRdd.Task<>("", executors.location(absent.host(), absent.id())))
              .toList();
      if (!tasks.isEmpty()) {
        TaskRdd.ask(
                context,
                "census",
                tasks,
                List.of(),
                Form.class,
                (x, task) -> fill(access, question))
            .forEach(form -> forms.put(form.probe.executorId(), form));
      }
    }
    var census = new Census<T>(new ArrayList<>(), new ArrayList<>());
    for (Executor executor : alive) {
      Form form = forms.get(executor.id());
      if (form == null) {
        census.silent.add(executor.id());
      } else {
        census.replies.add(new Reply<>(member(executor, form.probe), type.cast(form.answer)));
      }
    }
    return census;
  }

  private static Form fill(GpuAccess access, Question<? extends Serializable> question) {
    Probe probe = Probe.ofThisExecutor(access);
    return new Form(probe, question.answer(probe.gpus()));
  }

  private static Member member(Executor executor, Probe probe) {
    return new Member(
        executor.id(),
        executor.host(),
        executor.cores(),
        executor.slots(),
        executor.gpuAddresses(),
        probe.whyNoGpu());
  }
}
