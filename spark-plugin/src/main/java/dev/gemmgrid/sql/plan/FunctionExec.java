package dev.gemmgrid.sql.plan;

import dev.gemmgrid.spark.compat.CatalystCompat;
import dev.gemmgrid.spark.compat.PlanOverrides;
import dev.gemmgrid.spark.compat.SparkCompat;
import java.util.List;
import java.util.Objects;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;
import scala.collection.immutable.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * A call in a physical plan. It is a leaf, whose inputs stay logical until it runs: a matrix plans
 * its own reading, to copy Parquet pages or take batches from a device.
 */
public final class FunctionExec extends SparkPlan
    implements PlanOverrides<SparkPlan>, PlanOverrides.OfInnerPlans {
  private static final long serialVersionUID = 1L;

  private final scala.collection.immutable.List<Attribute> output;
  private final String description;

  // Operators above this one ship it to executors, where it never runs.
  private final transient @Nullable FunctionPlan call;
  private transient @Nullable Result result;

  /** Spark copies a node by passing its product's elements to its public constructor. */
  public FunctionExec(
      scala.collection.Seq<Attribute> output, String description, @Nullable FunctionPlan call) {
    this.output = output.toList();
    this.description = description;
    this.call = call;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return result().rows();
  }

  private synchronized Result result() {
    if (result == null) {
      result = Result.of(CatalystCompat.session(this), Objects.requireNonNull(call));
    }
    return result;
  }

  @Override
  public Seq<Attribute> output() {
    return output;
  }

  @Override
  public Seq<SparkPlan> children() {
    return SparkCompat.seq(List.of());
  }

  /** What EXPLAIN prints beneath it. */
  @Override
  @SuppressWarnings({"rawtypes", "unchecked"}) // No other type overrides both superclasses' forms.
  public Seq innerChildren() {
    return SparkCompat.seq(call == null ? List.of() : call.inputs());
  }

  @Override
  public AttributeSet producedAttributes() {
    return outputSet();
  }

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> none) {
    return this;
  }

  @Override
  public TreeNode<SparkPlan> withNewChildrenInternal(scala.collection.IndexedSeq<SparkPlan> none) {
    return this;
  }

  @Override
  public String nodeName() {
    return "GemmGrid";
  }

  @Override
  public Iterator<Object> stringArgs() {
    return SparkCompat.toScala(List.<Object>of(description, output).iterator());
  }

  @Override
  public int productArity() {
    return 3;
  }

  @Override
  public @Nullable Object productElement(int index) {
    return new Object[] {output, description, call}[index];
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof FunctionExec;
  }

  @Override
  public boolean equals(Object other) {
    // Without their calls, two cannot be known to give the same rows.
    return other == this
        || (other instanceof FunctionExec that
            && call != null
            && Objects.equals(call, that.call)
            && output.equals(that.output));
  }

  @Override
  public int hashCode() {
    return Objects.hash(output, description);
  }
}
