package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.algorithm.Holders;
import dev.gemmgrid.algorithm.Sizes;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.store.RowLocator;
import dev.gemmgrid.runtime.store.Shard;
import dev.gemmgrid.runtime.store.Store;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An operand as a product sees it: some rows and columns of a store, in some order, with zeros for
 * {@link Indices#NONE}.
 *
 * @param transposed whether the store's rows are the operand's columns
 */
public record Factor(Store store, Indices rows, Indices cols, boolean transposed)
    implements Serializable {

  /**
   * Who uploads each of {@link #rows}. The ranks of an executor share its slabs equally, and a
   * shard on an executor without a rank goes to the rank that has least.
   */
  Holders holders(List<Shard> shards, List<Seat> seats) {
    if (store.cols() == 0) {
      return Holders.even(rows.size(), seats.size());
    }
    List<Indices.Builder> held = Stream.generate(Indices.Builder::new).limit(seats.size()).toList();
    List<Shard> orphans = new ArrayList<>(shards);
    for (String executor : seats.stream().map(Seat::executorId).distinct().toList()) {
      int[] ranks =
          IntStream.range(0, seats.size())
              .filter(r -> seats.get(r).executorId().equals(executor))
              .toArray();
      var builder = new Indices.Builder();
      orphans.stream()
          .filter(s -> s.executorId().equals(executor))
          .forEach(s -> builder.addAll(s.positions()));
      orphans.removeIf(shard -> shard.executorId().equals(executor));
      Indices local = builder.build();
      for (int share = 0; share < ranks.length; share++) {
        long from = Sizes.shareStart(local.size(), share, ranks.length);
        long to = Sizes.shareStart(local.size(), share + 1L, ranks.length);
        held.get(ranks[share]).addAll(local.slice(from, to));
      }
    }
    for (Shard orphan : orphans) {
      held.stream()
          .min(Comparator.comparingLong(Indices.Builder::size))
          .orElseThrow()
          .addAll(orphan.positions());
    }
    var holders = new Holders.Builder();
    new RowLocator(held.stream().map(Indices.Builder::build).toList())
        .runs()
        .forEach(run -> holders.add(run.list(), run.end() - run.first()));
    return holders.build().select(rows);
  }
}
