package dev.gemmgrid.plan.builder;

import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.plan.Formula;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Scale;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Brings each rank the tiles of a formula's leaves that lie under a tile of its cells. */
public final class LeafTiles {
  private static final Indices FIRST = Indices.of(0);

  private final ProgramBuilder builder;
  private final String role;
  private final List<Formula.Leaf> leaves;
  private final List<TileFetcher> fetchers = new ArrayList<>();
  private final int depth;
  private final Map<String, BufferRing> rings = new HashMap<>();

  /** Of the rows that meet all others: by the leaf's number and what each rank has of it. */
  private final Map<List<?>, View> kept = new HashMap<>();

  /** Tiles of which {@code depth} may be in use at once, in each band. */
  public LeafTiles(ProgramBuilder builder, Plan plan, String role, Formula formula, int depth) {
    this.builder = builder;
    this.role = role;
    this.leaves = formula.leaves();
    this.depth = depth;
    for (Formula.Leaf leaf : leaves) {
      fetchers.add(
          new TileFetcher(
              builder, plan, role + fetchers.size(), leaf.operand(), leaf.type(), Scale.NONE));
    }
  }

  /** Who holds the rows of the largest leaf that is stored by them. */
  public @Nullable RowOwners rowOwners() {
    return IntStream.range(0, leaves.size())
        .filter(leaf -> !leaves.get(leaf).meetsAllRows())
        .boxed()
        .sorted(Comparator.comparing(leaf -> !leaves.get(leaf).isFull()))
        .map(leaf -> fetchers.get(leaf).rowOwners())
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /** One view a leaf, only to be read. All ranks must call it. */
  public List<View> load(int band, IntFunction<Tile> tiles) {
    return IntStream.range(0, leaves.size()).mapToObj(leaf -> load(leaf, band, tiles)).toList();
  }

  private View load(int number, int band, IntFunction<Tile> tiles) {
    Formula.Leaf leaf = leaves.get(number);
    IntFunction<Tile> wanted = rank -> under(leaf, tiles.apply(rank));
    TileFetcher fetcher = fetchers.get(number);
    if (!leaf.meetsAllRows()) {
      BufferRing ring =
          rings.computeIfAbsent(
              role + number + "," + band, name -> builder.ring(name, leaf.type(), depth));
      return fetcher.fetchUpright(wanted, ring.next());
    }
    Buffer own = builder.buffer(role + " row " + kept.size(), leaf.type());
    return kept.computeIfAbsent(
        List.of(number, IntStream.range(0, builder.ranks).mapToObj(wanted).toList()),
        key -> fetcher.fetchUpright(wanted, own));
  }

  private static Tile under(Formula.Leaf leaf, Tile tile) {
    return tile.isEmpty()
        ? Tile.NOTHING
        : new Tile(
            leaf.meetsAllRows() ? FIRST : tile.rows(), leaf.meetsAllCols() ? FIRST : tile.cols());
  }
}
