package dev.gemmgrid.runtime.store;

import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.spark.Blocks;
import java.io.Serializable;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.storage.BlockManagerId;

/**
 * The handle of the slabs that one task stored: whole rows, one after another.
 *
 * @param positions which rows of the matrix it holds
 * @param slabEnds how many rows there are up to the end of each slab
 * @param reordered whether the slabs hold those rows in another order, which a block lists
 * @param checksum of a packed partition's contents
 * @param details what the stage that made it has to tell the driver
 */
public record Shard(
    Origin origin,
    Indices positions,
    Indices slabEnds,
    boolean reordered,
    long checksum,
    Serializable details)
    implements Serializable {

  /** The task attempt that stored some slabs, and where. */
  public record Origin(
      int partition, long attempt, BlockManagerId place, BlockManagerId shuffleServer)
      implements Serializable {
    public static Origin of(TaskContext task) {
      return new Origin(
          task.partitionId(),
          task.taskAttemptId(),
          Blocks.here(),
          SparkEnv.get().blockManager().shuffleServerId());
    }

    String slabName(int slab) {
      return "slab_" + attempt + "_" + slab;
    }

    String orderName() {
      return "order_" + attempt;
    }
  }

  public long rows() {
    return positions.size();
  }

  public String executorId() {
    return origin.place.executorId();
  }

  /** This shard as the rows from {@code first} on. A pack task cannot know where its rows start. */
  Shard startingAt(long first) {
    return new Shard(
        origin, Indices.range(first, first + rows()), slabEnds, reordered, checksum, details);
  }
}
