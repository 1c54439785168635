package dev.gemmgrid.runtime;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.pack.PackInput;
import dev.gemmgrid.runtime.pack.PackStage;
import dev.gemmgrid.runtime.pack.Packed;
import dev.gemmgrid.runtime.spark.JobNames;
import dev.gemmgrid.runtime.store.SlabCopy;
import dev.gemmgrid.runtime.store.Stored;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** A matrix that comes from outside, and is packed once. */
final class SourceNode extends Node {
  private final Source source;
  private volatile @Nullable Packed packed;
  private @Nullable Frame frame;

  /** The slabs of a matrix that was packed in place, once it has needed them. */
  private volatile @Nullable Stored copy;

  SourceNode(SparkSession session, Source source) {
    super(session);
    this.source = source;
  }

  /** Packs the sources among some nodes side by side, unless another thread has meanwhile. */
  static void packAll(Map<Node, String> names) {
    List<SourceNode> sources =
        names.keySet().stream()
            .filter(SourceNode.class::isInstance)
            .map(SourceNode.class::cast)
            .toList();
    exclusively(
        sources, () -> pack(sources.stream().filter(node -> node.packed == null).toList(), names));
  }

  private static void pack(List<SourceNode> nodes, Map<Node, String> names) {
    if (nodes.isEmpty()) {
      return;
    }
    var settings = new Options(nodes.get(0).session);
    long slabLimit = settings.get(Settings.SLAB_BYTES);
    List<PackStage> stages =
        nodes.stream().map(node -> node.stage(names.getOrDefault(node, ""), slabLimit)).toList();
    List<Packed> results = PackStage.runAll(stages, settings.get(Settings.DRIVER_IDS_BYTES));
    for (int index = 0; index < nodes.size(); index++) {
      nodes.get(index).packed = results.get(index);
    }
  }

  private PackStage stage(String name, long slabLimit) {
    PackInput input = JobNames.during(session.sparkContext(), "read", source::open);
    return new PackStage(
        session, source.keepsRowOrder() ? input.inRowOrder() : input, name, slabLimit);
  }

  @Override
  void collectSources(String name, Map<Node, String> seen) {
    if (packed == null) {
      seen.putIfAbsent(this, name);
    }
  }

  @Override
  synchronized Frame frame() {
    if (frame == null) {
      Packed rows = Objects.requireNonNull(packed);
      ElementType type = rows.stored().store().type();
      frame = source.adjust(new Frame(rows.rows(), rows.cols(), type, false, rows.usedCols()));
    }
    return frame;
  }

  @Override
  Stored stored() {
    Stored first = Objects.requireNonNull(packed).stored();
    if (!first.isInFiles()) {
      return first;
    }
    // Whoever keeps these may go on to replace the files, even with these very rows.
    exclusively(
        List.of(this),
        () -> {
          if (copy == null) {
            long slabLimit = new Options(session).get(Settings.SLAB_BYTES);
            copy = SlabCopy.of(session.sparkContext(), first.store(), slabLimit);
          }
        });
    return Objects.requireNonNull(copy);
  }

  @Override
  Stored forRanks() {
    return copy == null && persistence() == null
        ? Objects.requireNonNull(packed).stored()
        : stored();
  }

  @Override
  Node withOption(String key, String value) {
    return new SourceNode(session, source.withOption(key, value));
  }

  @Override
  boolean isStored() {
    return true;
  }

  @Override
  List<String> explain() {
    return List.of(source.description() + (copy == null ? "" : ", and then copied"));
  }

  @Override
  void onReleased() {
    Packed rows = packed;
    if (rows != null) {
      rows.stored().store().evict();
    }
    Stored slabs = copy;
    if (slabs != null) {
      slabs.store().evict();
    }
  }
}
