package dev.gemmgrid.sink;

import dev.gemmgrid.spark.compat.SparkCompat;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import scala.Enumeration;
import scala.collection.Iterator;

/** Rows whose order is fixed, though Spark would doubt it, since they come through a shuffle. */
final class InOrderRdd<T> extends RDD<T> {
  private static final long serialVersionUID = 1L;

  private final RDD<T> rows;

  InOrderRdd(RDD<T> rows, Class<T> type) {
    super(rows, SparkCompat.classTag(type));
    this.rows = rows;
  }

  @Override
  public Partition[] getPartitions() {
    return rows.partitions();
  }

  @Override
  public Iterator<T> compute(Partition partition, TaskContext context) {
    return rows.iterator(partition, context);
  }

  @Override
  public Enumeration.Value getOutputDeterministicLevel() {
    return DeterministicLevel.DETERMINATE();
  }
}
