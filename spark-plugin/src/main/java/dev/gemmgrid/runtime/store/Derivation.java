package dev.gemmgrid.runtime.store;

import dev.gemmgrid.algorithm.Precision;
import dev.gemmgrid.algorithm.Sizes;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.spark.Blocks;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * How a store without slabs makes its cells from another's, each time they are read.
 *
 * @param shards they name no slab, and only say where each row is best read
 */
public record Derivation(Store base, Change change, List<Shard> shards) implements Serializable {
  /** A store's cells in doubles. Any thread may read them. */
  public interface Values {
    /** A new array, row by row, with zeros for {@link Indices#NONE} and past the store's ends. */
    double[] read(Indices rows, Indices cols);
  }

  /** Makes the new cells of the old ones. Those of {@link Indices#NONE} must stay zero. */
  public interface Change extends Serializable {
    Values over(Values base);
  }

  /**
   * A store of floats or doubles. Where it is larger than its base, that counts as zeros.
   *
   * @param keepsZeros whether the change leaves every zero as it is
   * @param shares into how many shards the rows past the base's end are cut
   */
  public static Stored of(
      Stored base, long rows, int cols, Change change, boolean keepsZeros, int shares) {
    Store old = base.store();
    List<Shard> shards = new ArrayList<>();
    base.shards().forEach(shard -> shards.add(withoutSlabs(shard.origin(), shard.positions())));
    long added = rows - old.rows();
    long step = Sizes.ceilDiv(added, shares);
    for (long first = old.rows(); first < rows; first += step) {
      var nowhere = new Shard.Origin(old.blocks().id(), 0, 0, Blocks.here(), Blocks.here());
      shards.add(withoutSlabs(nowhere, Indices.range(first, Math.min(rows, first + step))));
    }
    var store =
        new Store(
            old.blocks(),
            old.handles(),
            Precision.of(old.type()).sums(),
            rows,
            cols,
            null,
            new Derivation(old, change, shards));
    boolean sameZeros = keepsZeros && added == 0 && cols == old.cols();
    return new Stored(store, shards, sameZeros ? base.occupancy() : null);
  }

  private static Shard withoutSlabs(Shard.Origin origin, Indices positions) {
    var nothing = new Shard.Contents(Indices.EMPTY, new BitSet(), new BitSet(), false, false);
    return new Shard(origin, positions, nothing, null, 0, null);
  }
}
