package dev.gemmgrid.spark;

import dev.gemmgrid.spark.compat.SparkCompat;
import java.io.Serializable;
import java.util.Iterator;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;

/**
 * What {@code mapPartitions} makes, without the milliseconds in which Spark inspects the bytecode
 * of a closure.
 */
public final class StepRdd<I, T> extends RDD<T> {
  private static final long serialVersionUID = 1L;

  /** What becomes of a partition. */
  public interface Step<I, T> extends Serializable {
    Iterator<T> run(Iterator<I> input, TaskContext context);
  }

  private final RDD<I> input;
  private final Step<I, T> step;

  public StepRdd(RDD<I> input, Class<T> type, Step<I, T> step) {
    super(input, SparkCompat.classTag(type));
    this.input = input;
    this.step = step;
  }

  @Override
  public Partition[] getPartitions() {
    return input.partitions();
  }

  @Override
  public scala.collection.Iterator<T> compute(Partition partition, TaskContext context) {
    return SparkCompat.toScala(
        step.run(SparkCompat.toJava(input.iterator(partition, context)), context));
  }
}
