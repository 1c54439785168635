package dev.gemmgrid.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.util.CollectionAccumulator;
import scala.Option;
import scala.Tuple2;

/** Which executor wrote each output of one shuffle. Spark only knows where an output is now. */
final class Writers implements Serializable {
  private static final long serialVersionUID = 1L;

  private record Output(int partition, MapStatus status, String writer) {}

  /** Executors by map id. Spark adds a task's entry before it registers that task's output. */
  private final CollectionAccumulator<Tuple2<Long, String>> entries;

  private final boolean mapIdIsPartition;

  Writers(SparkContext context) {
    this.entries = context.collectionAccumulator();
    this.mapIdIsPartition = context.conf().getBoolean("spark.shuffle.useOldFetchProtocol", false);
  }

  /** In each task of the writing stage. */
  void add(TaskContext task) {
    long mapId = mapIdIsPartition ? task.partitionId() : task.taskAttemptId();
    entries.add(new Tuple2<>(mapId, SparkEnv.get().executorId()));
  }

  /** Those whose outputs are registered. On the driver. */
  Set<String> executors(int shuffleId) {
    return outputs(shuffleId).stream().map(Output::writer).collect(Collectors.toSet());
  }

  /** Makes Spark run again what some executors wrote, wherever it has moved. On the driver. */
  void unregister(ShuffleDependency<?, ?, ?> shuffle, Predicate<String> executors) {
    int id = shuffle.shuffleId();
    List<Output> theirs = outputs(id).stream().filter(out -> executors.test(out.writer)).toList();
    if (!theirs.isEmpty() && shuffle.rdd().isBarrier()) {
      // Spark would spend an attempt on these tasks alone, which cannot run without the others.
      tracker().unregisterAllMapAndMergeOutput(id);
    } else {
      theirs.forEach(
          out -> tracker().unregisterMapOutput(id, out.partition, out.status.location()));
    }
  }

  private List<Output> outputs(int shuffleId) {
    Option<ShuffleStatus> shuffle = tracker().shuffleStatuses().get(shuffleId);
    if (shuffle.isEmpty()) {
      return List.of();
    }
    MapStatus[] statuses = shuffle.get().withMapStatuses(MapStatus[]::clone);
    Map<Long, String> byMapId = new HashMap<>();
    entries.value().forEach(entry -> byMapId.put(entry._1(), entry._2()));
    List<Output> outputs = new ArrayList<>();
    for (int partition = 0; partition < statuses.length; partition++) {
      MapStatus status = statuses[partition];
      if (status != null) {
        String writer = byMapId.getOrDefault(status.mapId(), status.location().executorId());
        outputs.add(new Output(partition, status, writer));
      }
    }
    return outputs;
  }

  private static MapOutputTrackerMaster tracker() {
    return (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
  }
}
