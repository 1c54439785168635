package dev.gemmgrid.spark;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListenerBlockUpdated;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.BlockUpdatedInfo;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.storage.StorageLevel;
import scala.Option;

/**
 * Keeps dynamic allocation from taking the executors whose slabs a job needs. Two slow stages could
 * otherwise outlast each other's executors in turn. Spark does not count slabs, but it does count
 * cached partitions, so its listeners are told of an empty one on each of those executors.
 */
final class Reservation {
  private final SparkContext context;
  private final RDDBlockId token;
  private final Set<String> executors = ConcurrentHashMap.newKeySet();

  Reservation(SparkContext context) {
    this.context = context;
    this.token = new RDDBlockId(context.newRddId(), 0);
  }

  void add(String executorId) {
    if (context.executorAllocationManager().isDefined() && executors.add(executorId)) {
      announce(executorId, StorageLevel.MEMORY_ONLY());
    }
  }

  /** The executors count as idle from now on, so they are still there for a call's next job. */
  void end() {
    if (!executors.isEmpty()) {
      long seconds =
          context.conf().getTimeAsSeconds("spark.dynamicAllocation.executorIdleTimeout", "60s");
      CompletableFuture.delayedExecutor(seconds, TimeUnit.SECONDS, Runnable::run)
          .execute(() -> executors.forEach(id -> announce(id, StorageLevel.NONE())));
    }
  }

  private void announce(String executorId, StorageLevel level) {
    // Of an address, dynamic allocation reads only the executor's id.
    BlockManagerId driver = context.env().blockManager().blockManagerId();
    var place = BlockManagerId.apply(executorId, driver.host(), driver.port(), Option.empty());
    var update = new BlockUpdatedInfo(place, token, level, 0, 0);
    context.listenerBus().post(new SparkListenerBlockUpdated(update));
  }
}
