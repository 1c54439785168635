package dev.gemmgrid.runtime;

import dev.gemmgrid.runtime.store.Stored;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;

/**
 * An operation that makes a matrix. Its slabs are counted references, and are evicted with the last
 * one. That is always safe: whoever still needs them makes Spark compute them again.
 */
abstract class Node {
  final SparkSession session;
  private final Object counting = new Object();
  private int references;

  Node(SparkSession session) {
    this.session = session;
  }

  /** Adds the sources that are not packed yet, each with what errors call it. */
  abstract void collectSources(String name, Map<SourceNode, String> sources);

  /** Once the sources are packed. It never multiplies. */
  abstract Frame frame();

  /** Once the sources are packed. It computes, the first time. */
  abstract Stored stored();

  abstract Node withOption(String key, String value);

  /** Whether {@link #explain} needs the sources packed. */
  abstract boolean hasPlan();

  abstract List<String> explain();

  /** Called for the first reference. */
  void onRetained() {}

  /** Called when the last reference has gone. */
  abstract void onReleased();

  final void retain() {
    synchronized (counting) {
      if (references++ == 0) {
        onRetained();
      }
    }
  }

  final void release() {
    synchronized (counting) {
      if (--references == 0 && !session.sparkContext().isStopped()) {
        onReleased();
      }
    }
  }
}
