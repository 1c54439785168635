package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Recorder;
import dev.gemmgrid.program.View;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.function.IntFunction;

/**
 * Gets tiles of one operand from the ranks that hold their rows to the ranks that want them: each
 * holder uploads, and one exchange does the rest. Where the two agree, only the upload is left.
 */
final class Fetcher {
  private final Recorder recorder;
  private final Product.Operand operand;
  private final int rank;
  private final int ranks;
  private final Ring outboxes;
  private final Ring inboxes;

  Fetcher(Recorder recorder, Product.Operand operand, ElementType type, Plan plan, int rank) {
    this.recorder = recorder;
    this.operand = operand;
    this.rank = rank;
    this.ranks = plan.ranks();
    this.outboxes = new Ring("out" + operand.matrix() + "-", type, plan.lookahead() + 1);
    this.inboxes = new Ring("in" + operand.matrix() + "-", type, plan.lookahead() + 1);
  }

  /** Uploads a stored tile, whoever holds it. */
  void upload(Tile tile, View target) {
    if (!tile.isEmpty()) {
      recorder.add(new Op.Upload(operand.matrix(), tile.rows(), tile.cols(), target));
    }
  }

  /**
   * Brings each rank the stored tile it wants; this rank's goes to {@code target}. All ranks must
   * call it with the same wishes.
   */
  void fetch(IntFunction<Tile> wanted, View target) {
    List<Op.Message> sends = uploadForOthers(wanted);
    List<Op.Message> receives = new ArrayList<>();
    Tile mine = wanted.apply(rank);
    SortedMap<Integer, Indices> parts = positionsByHolder(mine);
    boolean inPlace = parts.values().stream().allMatch(positions -> positions.runs() == 1);
    View arrivals = inPlace ? target : mine.viewIn(inboxes.next());
    var arrived = new Indices.Builder();
    parts.forEach(
        (holder, positions) -> {
          View part =
              arrivals.rows(inPlace ? positions.first(0) : arrived.size(), positions.size());
          arrived.addAll(positions);
          if (holder == rank) {
            upload(new Tile(mine.rows().select(positions), mine.cols()), part);
          } else {
            receives.add(new Op.Message(holder, part));
          }
        });
    if (!sends.isEmpty() || !receives.isEmpty()) {
      recorder.add(new Op.Exchange(sends, receives));
    }
    if (!inPlace) {
      recorder.add(new Op.GatherRows(arrivals, arrived.build().positionsAscending(), target));
    }
  }

  private List<Op.Message> uploadForOthers(IntFunction<Tile> wanted) {
    List<Op.Message> sends = new ArrayList<>();
    Buffer outbox = outboxes.next();
    long used = 0;
    for (int peer = 0; peer < ranks; peer++) {
      Tile tile = peer == rank ? Tile.NOTHING : wanted.apply(peer);
      Indices positions = positionsByHolder(tile).get(rank);
      if (positions != null) {
        View part = outbox.view(used, positions.size(), tile.cols().size());
        upload(new Tile(tile.rows().select(positions), tile.cols()), part);
        sends.add(new Op.Message(peer, part));
        used = part.end();
      }
    }
    return sends;
  }

  private SortedMap<Integer, Indices> positionsByHolder(Tile tile) {
    return operand.holders().select(tile.isEmpty() ? Indices.EMPTY : tile.rows()).byRank();
  }
}
