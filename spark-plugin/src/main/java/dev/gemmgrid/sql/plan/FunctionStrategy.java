package dev.gemmgrid.sql.plan;

import dev.gemmgrid.spark.compat.PlanOverrides;
import dev.gemmgrid.spark.compat.SparkCompat;
import java.util.List;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import scala.collection.immutable.Seq;

/** Plans a call. */
public final class FunctionStrategy extends SparkStrategy implements PlanOverrides.OfStrategy {
  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    return SparkCompat.seq(
        plan instanceof FunctionPlan call
            ? List.of(new FunctionExec(call.output(), call.computation().describe(), call))
            : List.of());
  }
}
