package dev.gemmgrid.algorithm;

import dev.gemmgrid.kernel.copy.CopyStep;
import dev.gemmgrid.kernel.copy.Placement;
import dev.gemmgrid.kernel.zero.ZeroStep;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Recorder;
import dev.gemmgrid.program.Scale;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Where one rank's program is recorded. The steps of a schedule share its buffers, and find each
 * other's results in it.
 */
final class Studio {
  private static final int SLACK = 4;

  /** A residence, with an index of its rows. */
  record Resident(View all, RowLocator rows) {
    Resident(Places.Residence residence, long cols) {
      this(
          residence.buffer().view(0, residence.rows().size(), cols),
          new RowLocator(List.of(residence.rows())));
    }
  }

  final int rank;
  final int ranks;
  final Recorder recorder;
  private final Map<Integer, Integer> lastUses;
  private final Places places;
  private final Map<String, Buffer> buffers = new HashMap<>();
  private final Map<Integer, Holders> resultHolders = new HashMap<>();
  private final Map<Integer, Resident> results = new HashMap<>();
  private final Map<Integer, List<Indices>> strips = new HashMap<>();
  private final List<Buffer> vacant = new ArrayList<>();

  /** For a rank of a job with these operations. */
  Studio(List<Operation> operations, int rank, int ranks, Places places) {
    this.lastUses = Operation.lastUses(operations);
    this.rank = rank;
    this.ranks = ranks;
    this.places = places;
    this.recorder = new Recorder(places::onEachOp);
  }

  Buffer buffer(String name, ElementType type) {
    return buffers.computeIfAbsent(name + ":" + type, key -> new Buffer(name, type));
  }

  Ring ring(String name, ElementType type, int depth) {
    return new Ring(slot -> buffer(name + "/" + slot, type), depth);
  }

  boolean isInput(Matrix matrix) {
    return !strips.containsKey(matrix.id());
  }

  /** Who holds each of an operand's stored rows. */
  Holders holders(Operand operand) {
    Holders known = resultHolders.get(operand.matrix().id());
    return (known != null ? known : places.holders(operand.matrix())).select(operand.rows());
  }

  @Nullable Resident resident(Matrix matrix) {
    Places.Residence residence = isInput(matrix) ? places.residence(matrix) : null;
    return residence != null ? new Resident(residence, matrix.cols()) : results.get(matrix.id());
  }

  /** Notes which rows of a result each rank will have, and makes room for this rank's if needed. */
  @Nullable Resident announce(Matrix result, IntFunction<List<Indices>> stripsOfRanks) {
    strips.put(result.id(), stripsOfRanks.apply(rank));
    if (!result.onDevices()) {
      return null;
    }
    Indices rows = Indices.concat(stripsOfRanks.apply(rank));
    Buffer buffer = places.retain(result, rows);
    if (lastUses.containsKey(result.id())) {
      resultHolders.put(
          result.id(),
          Holders.of(
              IntStream.range(0, ranks)
                  .mapToObj(r -> Indices.concat(stripsOfRanks.apply(r)))
                  .toList()));
      buffer = buffer != null ? buffer : vacantBuffer(result, rows.size() * result.cols());
    }
    if (buffer != null) {
      results.put(result.id(), new Resident(new Places.Residence(buffer, rows), result.cols()));
    }
    return results.get(result.id());
  }

  /** Lets later results use the memory of those that the given step was the last to read. */
  void freeAfter(int step, Operation operation) {
    operation
        .operands()
        .map(operand -> operand.matrix().id())
        .filter(id -> lastUses.getOrDefault(id, -1) == step)
        .map(results::remove)
        .filter(resident -> resident != null && resident.all.buffer().retained() == null)
        .forEach(resident -> vacant.add(resident.all.buffer()));
  }

  /** Only one of about its size, or small results would hold on to the memory of large ones. */
  private Buffer vacantBuffer(Matrix result, long cells) {
    Buffer found =
        vacant.stream()
            .filter(b -> b.type() == result.type() && b.cells() <= SLACK * cells)
            .max(Comparator.comparingLong(Buffer::cells))
            .orElse(null);
    vacant.remove(found);
    return found != null ? found : new Buffer("result" + result.id(), result.type());
  }

  /** Sets a view to zero, unless it is empty. */
  View zero(View target) {
    if (!target.isEmpty()) {
      recorder.add(new ZeroStep(target));
    }
    return target;
  }

  /** Copies a tile of a view, unscaled, unless it is empty. */
  void copy(Lane lane, View source, Tile tile, Placement placement, View target, String name) {
    if (!tile.isEmpty()) {
      recorder.add(
          new CopyStep(
              lane, source, tile.rows(), tile.cols(), Scale.NONE, placement, target, name));
    }
  }

  void collective(Op.Collective op) {
    if (op.group().size() > 1 && !op.data().isEmpty()) {
      recorder.add(op);
    }
  }

  /** Exchanges those messages that are not empty. */
  void exchange(List<Op.Message> sends, List<Op.Message> receives) {
    var op = new Op.Exchange(withContent(sends), withContent(receives));
    if (!op.sends().isEmpty() || !op.receives().isEmpty()) {
      recorder.add(op);
    }
  }

  private static List<Op.Message> withContent(List<Op.Message> messages) {
    return messages.stream().filter(message -> !message.view().isEmpty()).toList();
  }

  /** By the id of each result, the lists of rows that this rank ends up with. */
  Map<Integer, List<Indices>> strips() {
    return strips;
  }
}
