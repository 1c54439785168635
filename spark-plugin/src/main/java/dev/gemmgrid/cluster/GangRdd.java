package dev.gemmgrid.cluster;

import dev.gemmgrid.spark.compat.SeqOverrides;
import dev.gemmgrid.spark.compat.SparkCompat;
import java.time.Duration;
import java.util.List;
import org.apache.spark.Dependency;
import org.apache.spark.OneToOneDependency;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/** The last RDD of a barrier stage: it makes the stage one, and says where its tasks should run. */
final class GangRdd extends RDD<Tuple2<Integer, byte[]>> implements SeqOverrides {
  private static final long serialVersionUID = 1L;

  private final RDD<Tuple2<Integer, byte[]>> records;
  private final transient Cluster cluster;
  private final transient List<Seat> seats;

  GangRdd(
      RDD<Tuple2<Integer, byte[]>> records, Cluster cluster, List<Seat> seats, Duration timeout) {
    super(records, records.elementClassTag());
    this.records = records;
    this.cluster = cluster;
    this.seats = seats;
    setName(StageWatcher.rddName(timeout));
  }

  /** Whether some seat's executor is lost, and no other can stand in for it. */
  boolean lacksExecutors() {
    return cluster.hasLostAny(seats) && cluster.locations(seats).contains(null);
  }

  /**
   * True, except to Spark's count of task slots. That holds back, for ten minutes and out of reach
   * of a listener or a cancellation, every job that so much as depends on a stage with more tasks
   * than slots. {@link StageWatcher} counts instead, and only when the stage has to run.
   */
  @Override
  public boolean isBarrier() {
    return StackWalker.getInstance()
        .walk(
            callers ->
                callers
                    .limit(2)
                    .noneMatch(
                        frame -> frame.getMethodName().equals("checkBarrierStageWithNumSlots")));
  }

  @Override
  public Partition[] getPartitions() {
    return records.partitions();
  }

  @Override
  public Seq<Dependency<?>> getDependencies() {
    return SparkCompat.seq(List.of(new OneToOneDependency<>(records)));
  }

  /** Spark asks again for every attempt. */
  @Override
  public Seq<String> getPreferredLocations(Partition partition) {
    String location = cluster.locations(seats).get(partition.index());
    return SparkCompat.seq(location == null ? List.of() : List.of(location));
  }

  @Override
  public Iterator<Tuple2<Integer, byte[]>> compute(Partition partition, TaskContext task) {
    return records.iterator(partition, task);
  }
}
