package dev.gemmgrid.plan.builder;

import dev.gemmgrid.kernel.copy.Placement;
import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.plan.Algorithm;
import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Scale;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Gets tiles of one operand from the ranks that hold their rows to the ranks that want them: each
 * holder loads, and one exchange with one message a peer does the rest, however many blocks that
 * is.
 */
public final class TileFetcher extends TileSource {
  private final TileLoader loader;
  private final RowOwners owners;
  private final boolean isEverywhere;
  private final boolean readsAnyRow;
  private final BufferRing outboxes;
  private final BufferRing inboxes;
  private final Buffer together;

  public TileFetcher(
      ProgramBuilder builder,
      Plan plan,
      String role,
      Operand operand,
      ElementType type,
      Scale scale) {
    super(builder, role, operand, type);
    this.loader = new TileLoader(builder, operand, type, scale);
    this.owners = builder.owners(operand);
    this.isEverywhere = operand.matrix().isLiteral() && !operand.matrix().onDevices();
    this.readsAnyRow =
        isEverywhere
            || (plan.algorithm() == Algorithm.BROADCAST && builder.isInput(operand.matrix()));
    this.outboxes = builder.ring(role + " out", type, plan.lookahead() + 1);
    this.inboxes = builder.ring(role + " in", type, plan.lookahead() + 1);
    this.together = builder.buffer("together", type);
  }

  @Override
  @Nullable RowOwners owners() {
    return isEverywhere ? null : owners;
  }

  @Override
  public View fetch(IntFunction<Tile> wanted, Buffer buffer) {
    Tile mine = wanted.apply(builder.rank);
    boolean own = positionsByHolder(mine).keySet().equals(Collections.singleton(builder.rank));
    View inPlace = own ? loader.inPlace(mine) : null;
    if (inPlace != null) {
      builder.exchange(loadForOthers(wanted), List.of());
      return inPlace;
    }
    return super.fetch(wanted, buffer);
  }

  @Override
  public void fetchInto(IntFunction<Tile> wanted, View target) {
    List<Op.Message> sends = loadForOthers(wanted);
    List<Op.Message> receives = new ArrayList<>();
    Tile mine = wanted.apply(builder.rank);
    SortedMap<Integer, Indices> parts = positionsByHolder(mine);
    boolean inOrder = parts.values().stream().allMatch(positions -> positions.runs() == 1);
    View arrivals = inOrder ? target : mine.viewIn(inboxes.next());
    var arrived = new Indices.Builder();
    parts.forEach(
        (holder, positions) -> {
          View part =
              arrivals.rows(inOrder ? positions.first(0) : arrived.size(), positions.size());
          arrived.addAll(positions);
          if (holder == builder.rank) {
            loader.load(new Tile(mine.rows().select(positions), mine.cols()), part);
          } else {
            receives.add(new Op.Message(holder, part));
          }
        });
    builder.exchange(sends, receives);
    if (!inOrder) {
      // On the upload lane, this would hold back the next upload until the exchange has ended.
      var sorted = new Tile(arrived.build().positionsAscending(), Tile.all(arrivals).cols());
      builder.copy(
          Lane.NETWORK, arrivals, sorted, new Placement.Straight(), target, operand.name());
    }
  }

  private List<Op.Message> loadForOthers(IntFunction<Tile> wanted) {
    List<Op.Message> sends = new ArrayList<>();
    List<Tile> parts = new ArrayList<>();
    Buffer outbox = outboxes.next();
    long used = 0;
    for (int peer = 0; peer < builder.ranks && !readsAnyRow; peer++) {
      Tile tile = peer == builder.rank ? Tile.NOTHING : wanted.apply(peer);
      Indices positions = positionsByHolder(tile).get(builder.rank);
      if (positions != null) {
        View part = outbox.view(used, positions.size(), tile.cols().size());
        parts.add(new Tile(tile.rows().select(positions), tile.cols()));
        sends.add(new Op.Message(peer, part));
        used = part.end();
      }
    }
    loadTogether(parts, sends.stream().map(Op.Message::view).toList());
    return sends;
  }

  /** One upload for all peers' parts, which lie in a row, since a small one is slow. */
  private void loadTogether(List<Tile> parts, List<View> targets) {
    if (parts.size() > 1 && parts.stream().map(Tile::cols).distinct().count() == 1) {
      var all =
          new Tile(Indices.concat(parts.stream().map(Tile::rows).toList()), parts.get(0).cols());
      loader.load(all, all.viewIn(targets.get(0).buffer()));
    } else if (parts.size() > 1 && parts.stream().map(Tile::rows).distinct().count() == 1) {
      var all =
          new Tile(parts.get(0).rows(), Indices.concat(parts.stream().map(Tile::cols).toList()));
      View loaded = all.viewIn(together);
      loader.load(all, loaded);
      long first = 0;
      for (View target : targets) {
        var own = new Tile(Tile.all(loaded).rows(), Indices.range(first, first + target.cols()));
        builder.copy(Lane.UPLOAD, loaded, own, new Placement.Straight(), target, operand.name());
        first += target.cols();
      }
    } else {
      IntStream.range(0, parts.size())
          .forEach(part -> loader.load(parts.get(part), targets.get(part)));
    }
  }

  private SortedMap<Integer, Indices> positionsByHolder(Tile tile) {
    if (tile.isEmpty()) {
      return Collections.emptySortedMap();
    }
    return readsAnyRow
        ? new TreeMap<>(
            Collections.singletonMap(builder.rank, Indices.range(0, tile.rows().size())))
        : owners.select(tile.rows()).byRank();
  }
}
