package dev.gemmgrid.spark;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.spark.compat.SeqOverrides;
import dev.gemmgrid.spark.compat.SparkCompat;
import java.util.List;
import org.apache.spark.Dependency;
import org.apache.spark.OneToOneDependency;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/** A cached copy of an RDD that lets go of it, and so of all that it was made from. */
public final class KeptRdd<T> extends RDD<T> implements SeqOverrides {
  private static final long serialVersionUID = 1L;

  private final transient Partition[] slots;
  private @Nullable RDD<T> original;

  public KeptRdd(RDD<T> original, Class<T> type) {
    // The other constructor takes a Seq. This parent is dropped by getDependencies.
    super(original.context().emptyRDD(SparkCompat.classTag(type)), SparkCompat.classTag(type));
    this.original = original;
    this.slots = original.partitions();
    setName("gemmgrid kept result");
    persist(
        original.context().isLocal()
            ? StorageLevel.MEMORY_AND_DISK()
            : StorageLevel.MEMORY_AND_DISK_2());
  }

  /** Runs the job that caches it, and returns the number of its elements. */
  public long fill() {
    long elements = count();
    original = null;
    clearDependencies();
    return elements;
  }

  @Override
  public Partition[] getPartitions() {
    return slots;
  }

  @Override
  public Seq<Dependency<?>> getDependencies() {
    return SparkCompat.seq(
        original == null ? List.of() : List.of(new OneToOneDependency<>(original)));
  }

  @Override
  public Seq<String> getPreferredLocations(Partition partition) {
    return SparkCompat.seq(List.of());
  }

  @Override
  public scala.collection.Iterator<T> compute(Partition partition, TaskContext context) {
    if (original == null) {
      throw new GemmGridException(
          "A part of a long loop's result was lost with both of its executors, and the earlier steps are no longer kept. Run the loop again, and write its result now and then.");
    }
    return original.iterator(partition, context);
  }
}
