package dev.gemmgrid.source;

import static org.apache.spark.sql.functions.col;

import dev.gemmgrid.expr.axis.Caveat;
import dev.gemmgrid.spark.JobNames;
import dev.gemmgrid.spark.compat.CatalystCompat;
import dev.gemmgrid.spark.compat.SparkCompat;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.logical.BaseEvalPython;
import org.apache.spark.sql.catalyst.plans.logical.DeserializeToObject;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MapElements;
import org.apache.spark.sql.catalyst.plans.logical.MapInPandas;
import org.apache.spark.sql.catalyst.plans.logical.MapPartitions;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Range;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.plans.logical.ResolvedHint;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.catalyst.plans.logical.SerializeFromObject;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.TypedFilter;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.execution.ExternalRDD;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/**
 * Whether Spark fixes the order of a query's rows. Each matrix reads its query anew, and with other
 * columns, so any step that is not known to keep the order counts as losing it.
 */
final class RowOrder {
  /** From the best to the worst. */
  private enum Level {
    FIXED,
    /** Spark deals several files to its tasks by their sizes: alike each time, but meaningless. */
    REPEATABLE,
    UNFIXED
  }

  private static final List<Class<?>> SAME_ROWS =
      List.of(
          Project.class, SubqueryAlias.class, View.class, ResolvedHint.class, BaseEvalPython.class);

  private static final List<Class<?>> SAME_ORDER =
      List.of(
          LocalRelation.class,
          OneRowRelation.class,
          Range.class,
          Union.class,
          Generate.class,
          Sample.class,
          LocalLimit.class,
          TypedFilter.class,
          DeserializeToObject.class,
          SerializeFromObject.class,
          MapElements.class,
          MapPartitions.class,
          MapInPandas.class);

  private final Dataset<Row> data;
  private final SparkSession session;

  private RowOrder(Dataset<Row> data) {
    this.data = data;
    this.session = data.sparkSession();
  }

  /** For rows that have just been counted by position. */
  static Caveat ofPositions(Dataset<Row> data) {
    SparkSession session = data.sparkSession();
    List<Object> splitting =
        List.of(
            session.sparkContext().defaultParallelism(),
            session.sessionState().conf().filesMaxPartitionBytes());
    return new Caveat(Caveat.Cause.UNFIXED_ORDER, () -> new RowOrder(data).key(splitting));
  }

  static Caveat ofPositions(RDD<?> rows) {
    return new Caveat(Caveat.Cause.UNFIXED_ORDER, () -> uniqueIf(level(rows) == Level.UNFIXED));
  }

  /** For ids, which may only number the rows as they come, as monotonically_increasing_id does. */
  static Caveat ofIds(Dataset<Row> data, Column id) {
    return new Caveat(
        Caveat.Cause.UNFIXED_ORDER, () -> uniqueIf(new RowOrder(data).isByChance(id)));
  }

  private static Optional<String> uniqueIf(boolean isUnfixed) {
    return isUnfixed ? Optional.of(UUID.randomUUID().toString()) : Optional.empty();
  }

  private Optional<String> key(List<Object> splitting) {
    LogicalPlan plan = withoutProjections(data.queryExecution().analyzed());
    Level level = level(plan);
    return level == Level.REPEATABLE
        ? Optional.of(
            "%x-%x-%x"
                .formatted(
                    plan.semanticHash(), Arrays.hashCode(data.inputFiles()), splitting.hashCode()))
        : uniqueIf(level == Level.UNFIXED);
  }

  private Level level(LogicalPlan plan) {
    if (plan instanceof Sort sort) {
      return sort.global() && hasNoTies(sort) ? Level.FIXED : Level.UNFIXED;
    } else if (plan instanceof LogicalRDD rows) {
      return level(rows.rdd());
    } else if (plan instanceof ExternalRDD<?> objects) {
      return level(objects.rdd());
    } else if (plan instanceof InMemoryRelation cached) {
      return level(cached.cacheBuilder().cachedColumnBuffers());
    } else if (plan instanceof LogicalRelation table
        && table.relation() instanceof HadoopFsRelation files) {
      return files.inputFiles().length > 1 ? Level.REPEATABLE : Level.FIXED;
    }
    return keepsOrder(plan)
        ? children(plan).stream().map(this::level).max(Level::compareTo).orElse(Level.FIXED)
        : Level.UNFIXED;
  }

  private static Level level(RDD<?> rows) {
    return rows.isCheckpointed()
            || rows.outputDeterministicLevel().equals(DeterministicLevel.DETERMINATE())
        ? Level.FIXED
        : Level.UNFIXED;
  }

  private static boolean keepsOrder(LogicalPlan plan) {
    if (plan instanceof Filter filter) {
      return filter.condition().deterministic();
    } else if (plan instanceof Repartition merged) {
      return !merged.shuffle() && merged.numPartitions() == 1;
    } else if (plan instanceof GlobalLimit limit && limit.child() instanceof LocalLimit part) {
      // Any other limit takes whichever rows reach it first.
      LogicalPlan rows = withoutProjections(part.child());
      return rows instanceof Sort || rows instanceof LocalRelation;
    }
    return isAny(plan, SAME_ROWS) || isAny(plan, SAME_ORDER);
  }

  /** Takes a job over the keys alone. */
  private boolean hasNoTies(Sort sort) {
    List<Expression> keys =
        SparkCompat.callForList(sort, "order").stream()
            .map(order -> ((SortOrder) order).child())
            .toList();
    if (!keys.stream().allMatch(Attribute.class::isInstance)) {
      return false;
    }
    String[] names = IntStream.range(0, keys.size()).mapToObj(n -> "k" + n).toArray(String[]::new);
    LogicalPlan onlyKeys =
        CatalystCompat.project(keys.stream().map(Attribute.class::cast).toList(), sort.child());
    Dataset<Row> ties =
        CatalystCompat.dataFrame(session, onlyKeys)
            .toDF(names)
            .groupBy(Arrays.stream(names).map(name -> col(name)).toArray(Column[]::new))
            .count()
            .where("count > 1");
    return JobNames.during(session.sparkContext(), "look for ties", ties::isEmpty);
  }

  private boolean isByChance(Column id) {
    if (data.queryExecution().analyzed().deterministic()) {
      return false;
    }
    // Ids that have been cached are data like any other.
    LogicalPlan plan = data.select(id).queryExecution().withCachedData();
    return columnsByChance(plan).contains(CatalystCompat.output(plan).get(0).exprId());
  }

  private Set<ExprId> columnsByChance(LogicalPlan plan) {
    Set<ExprId> found = new HashSet<>();
    children(plan).forEach(child -> found.addAll(columnsByChance(child)));
    if (plan instanceof Project project) {
      for (Expression column : CatalystCompat.projectList(project)) {
        boolean isDerived =
            SparkCompat.toList(column.references()).stream()
                .anyMatch(used -> found.contains(used.exprId()));
        if (isDerived || (!column.deterministic() && level(project.child()) == Level.UNFIXED)) {
          found.add(((NamedExpression) column).exprId());
        }
      }
    }
    return found;
  }

  private static LogicalPlan withoutProjections(LogicalPlan plan) {
    return isAny(plan, SAME_ROWS) ? withoutProjections(children(plan).get(0)) : plan;
  }

  private static boolean isAny(LogicalPlan plan, List<Class<?>> kinds) {
    return kinds.stream().anyMatch(kind -> kind.isInstance(plan));
  }

  private static List<LogicalPlan> children(LogicalPlan plan) {
    return CatalystCompat.children(plan);
  }
}
