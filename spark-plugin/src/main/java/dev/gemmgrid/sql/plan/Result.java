package dev.gemmgrid.sql.plan;

import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SQLExecution;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a call, computed once for all its uses in one execution of a query, as in a self
 * join. Only physical plans hold it, so a view never gives old rows or keeps them stored.
 */
final class Result {
  private record Key(@Nullable String execution, LogicalPlan canonicalCall) {}

  private static final Map<Key, WeakReference<Result>> SHARED = new WeakHashMap<>();

  private final SparkSession session;
  private final FunctionPlan call;
  private final Key key;
  private @Nullable Dataset<Row> table;

  private Result(SparkSession session, FunctionPlan call) {
    this.session = session;
    this.call = call;
    String execution = session.sparkContext().getLocalProperty(SQLExecution.EXECUTION_ID_KEY());
    this.key = new Key(execution, call.canonicalized());
  }

  static Result of(SparkSession session, FunctionPlan call) {
    var own = new Result(session, call);
    if (own.key.execution == null) {
      return own;
    }
    synchronized (SHARED) {
      WeakReference<Result> entry = SHARED.remove(own.key);
      Result earlier = entry == null ? null : entry.get();
      Result result = earlier != null ? earlier : own;
      SHARED.put(result.key, new WeakReference<>(result));
      return result;
    }
  }

  RDD<InternalRow> rows() {
    return table().queryExecution().toRdd();
  }

  synchronized Dataset<Row> table() {
    if (table == null) {
      var inputs =
          call.inputs().stream()
              .map(plan -> NestedCalls.resolve(session, plan, inner -> of(session, inner).table()))
              .toList();
      table = call.computation().run(session, inputs);
    }
    return table;
  }
}
