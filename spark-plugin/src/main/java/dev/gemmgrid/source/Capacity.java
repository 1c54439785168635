package dev.gemmgrid.source;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.cluster.Application;
import dev.gemmgrid.config.Options;
import dev.gemmgrid.config.Settings;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.source.pack.EntrySource;
import dev.gemmgrid.store.Store;
import org.apache.spark.sql.SparkSession;

/**
 * Refuses, before it is made, a dense matrix that the executors could not store.
 *
 * @param subject what the error says would not fit
 */
public record Capacity(SparkSession session, String subject) implements EntrySource.SizeCheck {
  /** Not worth asking the executors about. */
  private static final double SMALL_BYTES = 1e9;

  @Override
  public void require(long rows, long cols, ElementType type) {
    double bytes = (double) rows * cols * type.bytes();
    String size =
        "%s would be %s, or %s dense"
            .formatted(subject, Sizes.shape(rows, cols), Sizes.bytes(bytes));
    if (cols > Store.MAX_COLS) {
      throw new GemmGridException(size + ", and the limit is " + Store.MAX_COLS + " columns.");
    }
    if (bytes > SMALL_BYTES) {
      double capacity =
          Application.of(session.sparkContext())
              .cluster()
              .capacityBytes(new Options(session).get(Settings.TIMEOUT));
      if (bytes > capacity) {
        throw new GemmGridException(
            size
                + ", and the executors have room for "
                + Sizes.bytes(capacity)
                + " in memory and on disk.");
      }
    }
  }
}
