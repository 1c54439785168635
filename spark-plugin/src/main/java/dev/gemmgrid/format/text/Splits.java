package dev.gemmgrid.format.text;

import java.io.Serializable;
import org.apache.spark.sql.SparkSession;

/** A range of bytes or rows, cut into the equal pieces that tasks read. */
public record Splits(long first, long step, int count) implements Serializable {
  private static final long MIN_BYTES = 4 << 20;
  private static final int MAX_COUNT = 1 << 20;

  public static Splits whole(long first) {
    return new Splits(first, 0, 1);
  }

  /**
   * Pieces that keep all cores busy, of a range whose items have {@code itemBytes} each.
   *
   * @param allBytes the size of all the files that are read together
   */
  public static Splits of(
      SparkSession session, long first, long end, long itemBytes, long allBytes) {
    long items = Math.max(1, end - first);
    long cores = session.sparkContext().defaultParallelism();
    long maxBytes = session.sessionState().conf().filesMaxPartitionBytes();
    long bytes = Math.min(maxBytes, Math.max(MIN_BYTES, ceilDiv(allBytes, cores)));
    long step = Math.max(ceilDiv(bytes, itemBytes), ceilDiv(items, MAX_COUNT));
    return new Splits(first, step, (int) ceilDiv(items, step));
  }

  public static Splits of(SparkSession session, TextFile file, long first, long allBytes) {
    return file.splittable() ? of(session, first, file.length(), 1, allBytes) : whole(first);
  }

  public long start(int split) {
    return first + split * step;
  }

  /** The last split is open-ended. */
  public long end(int split) {
    return split == count - 1 ? TextFile.END : start(split + 1);
  }

  private static long ceilDiv(long dividend, long divisor) {
    return -Math.floorDiv(-dividend, divisor);
  }
}
