package dev.gemmgrid.spark.compat;

import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.QueryPlan;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.IndexedSeq;
import scala.collection.Seq;

/** As {@link SeqOverrides}, for a node of a query plan. */
public interface PlanOverrides<P extends QueryPlan<P>> {
  Seq<Attribute> output();

  Seq<P> children();

  /** An overload on Scala 2.13, and the override on 2.12. */
  TreeNode<P> withNewChildrenInternal(IndexedSeq<P> children);

  /** The same for a node that shows other plans beneath it. */
  interface OfInnerPlans {
    Seq<?> innerChildren();
  }

  /** The same for a strategy of the planner. */
  interface OfStrategy {
    Seq<SparkPlan> apply(LogicalPlan plan);
  }
}
