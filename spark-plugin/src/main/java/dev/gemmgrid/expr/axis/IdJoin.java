package dev.gemmgrid.expr.axis;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.min;
import static org.apache.spark.sql.functions.sum;

import dev.gemmgrid.program.Indices;
import dev.gemmgrid.spark.JobNames;
import dev.gemmgrid.spark.Serial;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Matches two long axes by a join of their ids alone. Only runs of positions reach the driver. */
final class IdJoin {
  private IdJoin() {}

  static Alignment match(
      ShuffledIds leftIds, ShuffledIds rightIds, AxisNames names, boolean lenient) {
    return JobNames.during(
        leftIds.context(), "match ids", () -> join(leftIds, rightIds, names, lenient));
  }

  private static Alignment join(
      ShuffledIds leftIds, ShuffledIds rightIds, AxisNames names, boolean lenient) {
    Dataset<Row> left = leftIds.withPositions("left");
    Dataset<Row> right = rightIds.withPositions("right");
    requireDistinct(left, names.left());
    requireDistinct(right, names.right());
    Dataset<Row> joined = left.join(right, "id", "full_outer");
    var lefts = new Indices.Builder();
    var rights = new Indices.Builder();
    for (byte[] bytes :
        joined
            .select("left", "right")
            .orderBy(col("left").asc_nulls_last(), col("right"))
            .javaRDD()
            .mapPartitions(pairs -> List.of(Serial.write(asRuns(pairs))).iterator())
            .collect()) {
      Alignment part = Serial.read(bytes, Alignment.class);
      lefts.addAll(part.left());
      rights.addAll(part.right());
    }
    if (!lenient && lefts.size() > rightIds.size()) {
      throw unmatched(joined.where(col("right").isNull()), names.left(), names.right());
    } else if (!lenient && lefts.size() > leftIds.size()) {
      throw unmatched(joined.where(col("left").isNull()), names.right(), names.left());
    }
    return new Alignment(lefts.build(), rights.build());
  }

  private static Alignment asRuns(Iterator<Row> pairs) {
    var left = new Indices.Builder();
    var right = new Indices.Builder();
    pairs.forEachRemaining(
        pair -> {
          left.add(pair.isNullAt(0) ? Indices.NONE : pair.getLong(0));
          right.add(pair.isNullAt(1) ? Indices.NONE : pair.getLong(1));
        });
    return new Alignment(left.build(), right.build());
  }

  private static void requireDistinct(Dataset<Row> ids, String owner) {
    Row repeats =
        ids.groupBy("id")
            .count()
            .where("count > 1")
            .agg(sum(col("count").minus(1)), min("id"))
            .head();
    if (!repeats.isNullAt(0)) {
      throw IdChecks.duplicates(owner, repeats.getLong(0), Ids.showExternal(repeats.get(1)));
    }
  }

  private static RuntimeException unmatched(Dataset<Row> lone, String owner, String other) {
    Row found = lone.agg(count(lit(1)), min("id")).head();
    return IdChecks.unmatched(owner, other, found.getLong(0), Ids.showExternal(found.get(1)));
  }
}
