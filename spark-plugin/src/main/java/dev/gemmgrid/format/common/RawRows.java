package dev.gemmgrid.format.common;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;

/**
 * One split's rows, which lie in a local file just as they would in memory.
 *
 * @param offset of their first byte
 */
public record RawRows(InputFile file, long offset, long count, int width, NumberType numbers)
    implements Serializable {

  /** A partition for each split, whose one row holds it. It fails if the file has changed. */
  public static RDD<InternalRow> partitions(SparkSession session, List<RawRows> splits) {
    return Scan.tasks(session, splits.size()).flatMap(index -> splits.get(index).guarded()).rdd();
  }

  /** What a row of {@link #partitions} holds. */
  public static RawRows in(InternalRow row) {
    return (RawRows) ((GenericInternalRow) row).values()[0];
  }

  public int rowBytes() {
    return width * numbers.bytes();
  }

  private Iterator<InternalRow> guarded() {
    InternalRow row = new GenericInternalRow(new Object[] {this});
    return InputFile.guard(List.of(row)::iterator, List.of(file));
  }
}
