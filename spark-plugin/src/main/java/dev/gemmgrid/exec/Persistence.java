package dev.gemmgrid.exec;

import dev.gemmgrid.cluster.Seat;
import dev.gemmgrid.exec.job.RankStats;
import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.spark.Blocks;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What the driver knows of a persisted matrix's copy on the devices. */
final class Persistence {
  private record Spread(List<String> seats, RowOwners owners) {}

  /** Removing these blocks frees the copy. */
  final Blocks marker;

  private volatile @Nullable Spread spread;

  Persistence(Blocks marker) {
    this.marker = marker;
  }

  /** Who has which rows, if a whole copy was last seen on exactly these seats. */
  @Nullable RowOwners ownersOn(List<Seat> seats) {
    Spread known = spread;
    return known != null && known.seats.equals(seats.stream().map(Seat::name).toList())
        ? known.owners
        : null;
  }

  /** Notes what the ranks of a job, in which the matrix had this id, have of its rows. */
  void update(int id, long rows, List<RankStats> ranks) {
    List<Indices> held =
        ranks.stream().map(rank -> rank.residentRows().get(id)).filter(Objects::nonNull).toList();
    List<String> seats = ranks.stream().map(RankStats::seat).distinct().toList();
    Indices found = Indices.concat(held);
    boolean whole =
        held.size() == seats.size()
            && seats.size() == ranks.size()
            && found.select(found.positionsAscending()).equals(Indices.range(0, rows));
    spread = whole ? new Spread(seats, RowOwners.of(held)) : null;
  }
}
