package dev.gemmgrid.sql.plan;

import dev.gemmgrid.spark.compat.CatalystCompat;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;

/**
 * The calls inside a table that another call reads, as through a view or a filter. A result's
 * metadata, which holds its column ids, is known only once it has run. So its columns are marked
 * during analysis, and wherever Spark has carried a mark, the real metadata takes its place.
 */
final class NestedCalls {
  /** A call that has run. */
  private record Done(Dataset<Row> rows, String describe) implements Computation {
    @Override
    public StructType schema() {
      return rows.schema();
    }

    @Override
    public Dataset<Row> run(SparkSession session, List<Dataset<Row>> inputs) {
      return rows;
    }
  }

  private final Function<FunctionPlan, Dataset<Row>> runner;
  private final Map<String, Metadata> byMark = new HashMap<>();

  private NestedCalls(Function<FunctionPlan, Dataset<Row>> runner) {
    this.runner = runner;
  }

  /** A table's rows, with the real metadata of the calls that its columns come from. */
  static Dataset<Row> resolve(
      SparkSession session, LogicalPlan optimized, Function<FunctionPlan, Dataset<Row>> runner) {
    var calls = new NestedCalls(runner);
    boolean isMarked =
        Stream.of(optimized.schema().fields())
            .anyMatch(field -> field.metadata().contains(CallMarks.MARK));
    LogicalPlan plan = isMarked ? calls.withRealMetadata(optimized) : optimized;
    // The analyzer refuses some of what the optimizer makes.
    plan.setAnalyzed();
    return CatalystCompat.dataFrame(session, plan);
  }

  private LogicalPlan withRealMetadata(LogicalPlan marked) {
    LogicalPlan plan = runCallsIn(marked);
    return CatalystCompat.project(
        CatalystCompat.output(plan).stream()
            .map(column -> column.withMetadata(real(column.metadata())))
            .toList(),
        plan);
  }

  private LogicalPlan runCallsIn(LogicalPlan plan) {
    if (!(plan instanceof FunctionPlan call)) {
      // Whoever reads a union checks that its tables agree.
      return plan.mapChildren(plan instanceof Union ? this::withRealMetadata : this::runCallsIn);
    }
    Dataset<Row> rows = runner.apply(call);
    List<Attribute> promised = CatalystCompat.output(call);
    for (int column = 0; column < promised.size(); column++) {
      Metadata tags = promised.get(column).metadata();
      if (tags.contains(CallMarks.MARK)) {
        byMark.put(tags.getString(CallMarks.MARK), rows.schema().fields()[column].metadata());
      }
    }
    return call.replacedBy(new Done(rows, call.computation().describe()));
  }

  private Metadata real(Metadata tags) {
    return tags.contains(CallMarks.MARK)
        ? byMark.getOrDefault(tags.getString(CallMarks.MARK), tags)
        : tags;
  }
}
