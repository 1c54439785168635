package dev.gemmgrid.spark.compat;

import org.apache.spark.Dependency;
import org.apache.spark.Partition;

/**
 * An RDD's overrides as Scala 2.12 declares them. An RDD that implements this and returns Scala
 * 2.13's {@code Seq} gets both forms from javac, so either line of Spark calls it.
 */
public interface SeqOverrides {
  scala.collection.Seq<Dependency<?>> getDependencies();

  scala.collection.Seq<String> getPreferredLocations(Partition partition);
}
