package dev.gemmgrid.runtime;

import dev.gemmgrid.runtime.pack.PackStage;
import dev.gemmgrid.runtime.pack.Packed;
import dev.gemmgrid.runtime.store.Stored;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** A matrix that comes from outside, and is packed once. */
final class SourceNode extends Node {
  private static final AtomicLong NUMBERS = new AtomicLong();

  private final long number = NUMBERS.getAndIncrement();
  private final ReentrantLock packing = new ReentrantLock();
  private final Source source;
  private volatile @Nullable Packed packed;

  SourceNode(SparkSession session, Source source) {
    super(session);
    this.source = source;
  }

  /** Packs sources side by side, unless another thread has meanwhile. */
  static void packAll(Map<SourceNode, String> names) {
    // Locked in one order, so that threads with sources in common cannot deadlock.
    List<SourceNode> locked =
        names.keySet().stream().sorted(Comparator.comparingLong(n -> n.number)).toList();
    locked.forEach(node -> node.packing.lock());
    try {
      List<SourceNode> nodes = names.keySet().stream().filter(node -> node.packed == null).toList();
      if (nodes.isEmpty()) {
        return;
      }
      var settings = new Options(nodes.get(0).session);
      long slabLimit = settings.get(Settings.SLAB_BYTES);
      List<PackStage> stages =
          nodes.stream()
              .map(
                  node ->
                      new PackStage(
                          node.session,
                          node.source.open(),
                          names.getOrDefault(node, ""),
                          slabLimit))
              .toList();
      List<Packed> results = PackStage.runAll(stages, settings.get(Settings.DRIVER_IDS_BYTES));
      for (int index = 0; index < nodes.size(); index++) {
        nodes.get(index).packed = results.get(index);
      }
    } finally {
      locked.forEach(node -> node.packing.unlock());
    }
  }

  @Override
  void collectSources(String name, Map<SourceNode, String> sources) {
    if (packed == null) {
      sources.putIfAbsent(this, name);
    }
  }

  @Override
  Frame frame() {
    Packed rows = Objects.requireNonNull(packed);
    return source.adjust(
        new Frame(rows.rows(), rows.cols(), rows.stored().store().type(), false, rows.usedCols()));
  }

  @Override
  Stored stored() {
    return Objects.requireNonNull(packed).stored();
  }

  @Override
  Node withOption(String key, String value) {
    return new SourceNode(session, source.withOption(key, value));
  }

  @Override
  boolean hasPlan() {
    return false;
  }

  @Override
  List<String> explain() {
    return List.of(source.description());
  }

  @Override
  void onReleased() {
    Packed rows = packed;
    if (rows != null) {
      rows.stored().store().evict();
    }
  }
}
