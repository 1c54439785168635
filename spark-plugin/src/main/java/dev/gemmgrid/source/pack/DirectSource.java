package dev.gemmgrid.source.pack;

import dev.gemmgrid.format.common.RawRows;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.source.cells.CellTypes;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.CollectionAccumulator;

/** Rows that cuFile may read straight into device slabs. It says which way they came. */
public final class DirectSource {
  private final SparkSession session;
  private final List<RawRows> splits;
  private final boolean evenThroughHost;
  private final CollectionAccumulator<DirectCursor.Outcome> outcomes;

  /** With {@code evenThroughHost}, cuFile also reads in its compatibility mode. */
  public DirectSource(SparkSession session, List<RawRows> splits, boolean evenThroughHost) {
    this.session = session;
    this.splits = splits;
    this.evenThroughHost = evenThroughHost;
    this.outcomes = session.sparkContext().collectionAccumulator();
  }

  public PackInput open() {
    var types = CellTypes.of(List.of(splits.get(0).numbers()), /* holdsNaN= */ false);
    RowCursor.Format format = format(evenThroughHost, outcomes);
    return new PackInput(RawRows.partitions(session, splits), format, types.stored(), null, null)
        .shownAs(types.shown());
  }

  /** Words to add to the file's description. There are none before a task has ended. */
  public String route() {
    Map<Integer, DirectCursor.Outcome> latest = new TreeMap<>();
    outcomes.value().forEach(outcome -> latest.put(outcome.partition(), outcome));
    Collection<DirectCursor.Outcome> all = latest.values();
    long bytes = all.stream().mapToLong(DirectCursor.Outcome::directBytes).sum();
    String obstacle =
        all.stream()
            .flatMap(outcome -> Stream.ofNullable(outcome.obstacle()))
            .findFirst()
            .orElse(null);
    if (obstacle == null) {
      return bytes == 0 ? "" : ", read by cuFile";
    }
    return ", %s read by cuFile, since %s"
        .formatted(bytes == 0 ? "not" : "only " + Sizes.bytes((double) bytes), obstacle);
  }

  private static RowCursor.Format format(
      boolean evenThroughHost, CollectionAccumulator<DirectCursor.Outcome> outcomes) {
    return rows -> new DirectCursor(rows, evenThroughHost, outcomes::add);
  }
}
