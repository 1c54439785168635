package dev.gemmgrid.runtime;

import dev.gemmgrid.runtime.spark.Blocks;
import dev.gemmgrid.runtime.store.Stored;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * An operation that makes a matrix. Its slabs are counted references, and are evicted with the last
 * one. That is always safe: whoever still needs them makes Spark compute them again.
 */
abstract class Node {
  static final String LEFT = "the left operand";
  static final String RIGHT = "the right operand";
  private static final AtomicLong NUMBERS = new AtomicLong();

  /** Higher than that of any node it is made from. */
  final long number = NUMBERS.getAndIncrement();

  final SparkSession session;
  private final ReentrantLock making = new ReentrantLock();
  private final Object counting = new Object();
  private int references;
  private volatile @Nullable Persistence persistence;
  private volatile @Nullable Magnitudes magnitudes;

  Node(SparkSession session) {
    this.session = session;
  }

  /** Runs work that makes these nodes' slabs, while no other thread does. */
  static void exclusively(Collection<? extends Node> nodes, Runnable work) {
    // Users before what they use, on every thread, so that none waits in a circle.
    List<Node> locked =
        nodes.stream()
            .map(Node.class::cast)
            .sorted(Comparator.comparingLong(node -> -node.number))
            .toList();
    locked.forEach(node -> node.making.lock());
    try {
      work.run();
    } finally {
      locked.forEach(node -> node.making.unlock());
    }
  }

  /** Adds the nodes whose frames are not known yet, each with what errors call it. */
  abstract void collectSources(String name, Map<Node, String> seen);

  /** Whether it has its slabs without a job on the devices. */
  abstract boolean isStored();

  /** Once the sources are packed. It never multiplies. */
  abstract Frame frame();

  /** Once the sources are packed. It computes, the first time. */
  abstract Stored stored();

  /** The same for a job on the devices, which can also take rows that are still in their files. */
  Stored forRanks() {
    return stored();
  }

  abstract Node withOption(String key, String value);

  abstract List<String> explain();

  /**
   * Forgets the results, of this node and of those that it needs, which Spark could not make again
   * on the executors that are left. They are then planned anew. Says whether there were any.
   */
  static boolean forgetStranded(Collection<? extends Node> roots) {
    Set<Node> seen = new HashSet<>();
    Deque<Node> open = new ArrayDeque<>(roots);
    boolean forgot = false;
    while (!open.isEmpty()) {
      Node node = open.remove();
      if (seen.add(node)) {
        boolean wasStored = node.isStored();
        node.forgetIfStranded();
        if (!node.isStored()) {
          forgot |= wasStored;
          open.addAll(node.inputs());
        }
      }
    }
    return forgot;
  }

  /** The nodes that it is computed from. */
  List<Node> inputs() {
    return List.of();
  }

  void forgetIfStranded() {}

  /** Takes up again the operands that it let go of, unless nothing refers to it. */
  final void retainOperands() {
    synchronized (counting) {
      if (references > 0) {
        onRetained();
      }
    }
  }

  /** Called for the first reference. */
  void onRetained() {}

  /** Called when the last reference has gone. */
  abstract void onReleased();

  /** Of the stored cells, which it reads once. */
  final Magnitudes magnitudes() {
    Magnitudes known = magnitudes;
    if (known == null) {
      Expression whole = new Expression(this);
      known = new Output(frame().transposed() ? whole.transpose() : whole, false).measure();
      magnitudes = known;
    }
    return known;
  }

  final @Nullable Persistence persistence() {
    return persistence;
  }

  /** Asks the jobs that follow to keep it on the devices. */
  final void persist() {
    synchronized (counting) {
      if (persistence == null) {
        persistence = new Persistence(new Blocks(session.sparkContext()));
      }
    }
  }

  final void unpersist() {
    synchronized (counting) {
      Persistence old = persistence;
      persistence = null;
      if (old != null) {
        old.marker.removeAll();
      }
    }
  }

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
        unpersist();
        onReleased();
      }
    }
  }
}
