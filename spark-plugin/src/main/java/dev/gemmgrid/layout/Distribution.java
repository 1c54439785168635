package dev.gemmgrid.layout;

import dev.gemmgrid.program.Indices;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** How one axis is shared out: the indices of each part, in their local order. */
public record Distribution(List<Indices> parts) {
  private static final double TOLERATED_IMBALANCE = 1.1;

  /** Shorter stretches would turn the host's copies of the other factor into single cells. */
  private static final int SHORTEST_USEFUL_RUN = 64;

  /** Blocks of {@code order}, dealt to the parts in turn. */
  public static Distribution blockCyclic(Indices order, long block, int parts) {
    List<Indices.Builder> builders =
        IntStream.range(0, parts).mapToObj(part -> new Indices.Builder()).toList();
    long step = parts == 1 ? Math.max(1, order.size()) : block;
    for (long number = 0; number * step < order.size(); number++) {
      builders.get((int) (number % parts)).addAll(order.slice(number * step, (number + 1) * step));
    }
    return new Distribution(builders.stream().map(Indices.Builder::build).toList());
  }

  /** Blocks of at most {@code block}, and small enough that every part can get one. */
  public static Distribution spread(long size, long block, int parts) {
    long fitting = Math.max(1, Math.min(block, Sizes.ceilDiv(size, parts)));
    return blockCyclic(Indices.range(0, size), fitting, parts);
  }

  /** Leaves rows with the ranks that hold them, unless those shares are uneven or finely mixed. */
  public static Distribution following(RowOwners owners, long block, int ranks) {
    long size = owners.size();
    if (owners.runs() <= Math.max(ranks, size / SHORTEST_USEFUL_RUN)) {
      Map<Integer, Indices> held = owners.byRank();
      var asHeld =
          new Distribution(
              IntStream.range(0, ranks)
                  .mapToObj(r -> held.getOrDefault(r, Indices.EMPTY))
                  .toList());
      if (asHeld.largest() <= TOLERATED_IMBALANCE * Sizes.ceilDiv(size, ranks)) {
        return asHeld;
      }
    }
    return spread(size, block, ranks);
  }

  public Indices of(int part) {
    return parts.get(part);
  }

  /** The stretch number {@code index} of a part, when parts are cut into stretches of a length. */
  public Indices of(int part, int index, long length) {
    return of(part).slice(index * length, (index + 1) * length);
  }

  public long largest() {
    return parts.stream().mapToLong(Indices::size).max().orElse(0);
  }

  /** How many stretches of a length the largest part has. */
  public int stretches(long length) {
    return Math.toIntExact(Sizes.ceilDiv(largest(), length));
  }

  /** The whole axis, with a stretch from each part in turn, so that all ranks upload all along. */
  public Indices interleaved(long length) {
    if (parts.size() == 1) {
      return of(0);
    }
    var order = new Indices.Builder();
    int stretches = stretches(length);
    for (int index = 0; index < stretches; index++) {
      for (int part = 0; part < parts.size(); part++) {
        order.addAll(of(part, index, length));
      }
    }
    return order.build();
  }
}
