package dev.gemmgrid.rapids;

import dev.gemmgrid.spark.compat.SparkCompat;
import java.util.List;
import org.apache.spark.Dependency;
import org.apache.spark.NarrowDependency;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** Asks Spark RAPIDS for the batches of a query. */
public final class ColumnarBatches {
  private ColumnarBatches() {}

  /**
   * The query's cuDF tables, or null if its plan does not end on the GPU. One call runs at a time,
   * since each turns a setting of the session on and off.
   *
   * @param query one that has not been run or planned
   */
  public static synchronized @Nullable RDD<?> of(Dataset<Row> query) {
    var tables = (RDD<?>) RapidsCall.CONVERT.get(null, query);
    // Without a word, Spark RAPIDS falls back to building tables from the query's rows on the host.
    return stemsFrom(tables, query.rdd()) ? null : tables;
  }

  private static boolean stemsFrom(RDD<?> rdd, RDD<?> ancestor) {
    if (rdd.id() == ancestor.id()) {
      return true;
    }
    List<Dependency<?>> parents = SparkCompat.dependencies(rdd);
    return parents.size() == 1
        && parents.get(0) instanceof NarrowDependency<?> parent
        && stemsFrom(parent.rdd(), ancestor);
  }
}
