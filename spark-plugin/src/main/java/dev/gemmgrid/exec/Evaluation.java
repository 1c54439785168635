package dev.gemmgrid.exec;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.cluster.Application;
import dev.gemmgrid.cluster.MemoryShortage;
import dev.gemmgrid.cluster.RankStage;
import dev.gemmgrid.compile.Compiler;
import dev.gemmgrid.compile.EntryPlan;
import dev.gemmgrid.compile.Graph;
import dev.gemmgrid.compile.JobPlan;
import dev.gemmgrid.config.Options;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.op.reduce.TallyMerge;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.plan.Operation;
import dev.gemmgrid.source.LiteralSource;
import dev.gemmgrid.spark.Failures;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** Computes matrices, and lays out those that are persisted, in as few jobs as it can. */
final class Evaluation {
  static final Resolver RESOLVER = new Resolver(new DeclaredLines(Evaluation::isFinite));

  /** How often a job is planned anew because an executor was lost or memory was short. */
  private static final int MOST_REPLANS = 4;

  private final Application application;
  private final NodeInventory inventory = newInventory();
  private final Deque<Goal> goals = new ArrayDeque<>();
  private final long literalBytes;

  /** What has turned out to need the devices, and a sentence on why. */
  private final Map<Expression, String> declined = new LinkedHashMap<>();

  private double budget = Double.MAX_VALUE;
  private @Nullable MemoryShortage lastShortage;
  private int replans;

  private Evaluation(SparkSession session, long literalBytes) {
    this.literalBytes = literalBytes;
    this.application = Application.of(session.sparkContext());
  }

  /** The roots must be resolved. Those of up to {@code literalBytes} come to the driver. */
  static void compute(List<Expression> matrices, long literalBytes) {
    compute(matrices, new Options(matrices.get(0).session()), literalBytes);
  }

  static NodeInventory newInventory() {
    return new NodeInventory(
        RESOLVER, (small, options) -> compute(List.of(small), options, Long.MAX_VALUE));
  }

  private static boolean isFinite(Expression matrix, Options options) {
    try (Lease unused = new Lease(matrix)) {
      // Stored, or each step of a loop would compute all those before it again.
      if (!Nodes.of(matrix).isStored()) {
        compute(List.of(matrix), LiteralSource.mostBytes(matrix.session()));
      }
      return newInventory().range(matrix, options).finite();
    }
  }

  private static void compute(List<Expression> matrices, Options outer, long literalBytes) {
    List<Expression> roots = matrices.stream().map(Expression::owner).distinct().toList();
    // Only the last is locked, since the others may have to wait for nodes that come after them.
    Node last =
        Collections.max(
            roots.stream().map(Nodes::of).toList(), Comparator.comparingLong(node -> node.number));
    var evaluation = new Evaluation(roots.get(0).session(), literalBytes);
    evaluation.goals.push(new Goal(roots, outer, false));
    try {
      Node.exclusively(List.of(last), evaluation::reachGoals);
    } finally {
      evaluation.goals.forEach(goal -> goal.lastNeeded().forEach(Lease::close));
    }
  }

  private void reachGoals() {
    for (Goal goal = goals.peek(); goal != null; goal = goals.peek()) {
      Recovery.forgetStranded(goal.roots());
      if (goal.roots().stream()
              .allMatch(root -> inventory.isStored(root) && !inventory.isPersisted(root))
          || attempt(goal)) {
        goals.pop().lastNeeded().forEach(Lease::close);
        replans = 0;
      }
    }
  }

  /** Runs a goal's job. If it cannot yet, or must be planned again, it says no. */
  private boolean attempt(Goal goal) {
    var graph = new Graph(goal.roots(), inventory, goal.outer());
    var plan = new EntryPlan(graph, inventory, goal.isFromEntries(), declined.keySet());
    List<Goal> earlier = Goal.before(plan, graph);
    Expression root = goal.roots().get(0);
    if (!earlier.isEmpty()) {
      earlier.forEach(each -> each.roots().forEach(made -> goal.lastNeeded().add(new Lease(made))));
      Collections.reverse(earlier);
      earlier.forEach(goals::push);
      return false;
    } else if (plan.step != null) {
      EntryExecution.run(root, plan.step, inventory, graph.options())
          .ifPresent(reason -> declined.put(root, reason));
    } else if (goal.isFromEntries() && !inventory.isStored(root)) {
      declined.putIfAbsent(root, "");
    } else {
      return attemptOnDevices(graph);
    }
    // Whoever wanted it from entries may well not have to store it otherwise.
    return goal.isFromEntries() && declined.containsKey(root);
  }

  private boolean attemptOnDevices(Graph graph) {
    JobPlan planning = plan(graph);
    if (postpone(planning)) {
      return false;
    }
    try {
      if (!planning.compiled.steps.isEmpty()) {
        long small = LiteralSource.mostBytes(planning.graph.options().session());
        Execution.run(planning, application, goals.size() > 1 ? small : literalBytes);
      }
      return true;
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      MemoryShortage shortage = ExceptionUtils.throwableOfType(failure, MemoryShortage.class);
      if (Failures.isCancellation(failure) || (shortage == null && !lostRanks(planning, failure))) {
        throw failure;
      } else if (replans++ == MOST_REPLANS) {
        throw new GemmGridException(
            shortage != null
                ? String.valueOf(shortage.getMessage())
                : "The job was planned %d times, and lacked an executor each time.%s"
                    .formatted(MOST_REPLANS + 1, application.cluster().lossNote()),
            failure);
      }
      if (shortage != null) {
        lastShortage = shortage;
        budget = shortage.nextBudget(planning.plannedBytes()) + planning.persistedBytes();
      }
      return false;
    }
  }

  /** Once it is known which of its inputs are sparse. */
  private void guard(JobPlan planning) {
    if (missingInputs(planning).findAny().isEmpty()) {
      Guard.check(planning, declined.values().stream().distinct().collect(Collectors.joining()));
    }
  }

  private Stream<Expression> missingInputs(JobPlan planning) {
    return planning.compiled.inputs.keySet().stream()
        .map(planning.compiled.expressions::get)
        .map(MovedSource::behind)
        .filter(input -> !inventory.isStored(input));
  }

  private boolean lostRanks(JobPlan planning, Exception failure) {
    return RankStage.lackedRanks(failure)
        || application.cluster().hasLostAny(planning.assignment.seats());
  }

  private JobPlan plan(Graph graph) {
    try {
      var planning = new JobPlan(graph, inventory, budget);
      guard(planning);
      if (!planning.isSplit) {
        planning.schedule();
      }
      return planning;
    } catch (GemmGridException refusal) {
      if (lastShortage == null) {
        throw refusal;
      }
      // The steps' scratch buffers add up, so each may yet fit in a job of its own.
      var split = new JobPlan(graph, inventory, 0);
      if (!split.isSplit) {
        throw lastShortage.explain(refusal);
      }
      guard(split);
      lastShortage = null;
      budget = Double.MAX_VALUE;
      return split;
    }
  }

  /** Puts first the goals that a plan leaves to jobs of their own. Says whether there are any. */
  private boolean postpone(JobPlan planning) {
    Compiler compiled = planning.compiled;
    Function<Stream<JobMatrix>, List<Expression>> behind =
        matrices -> matrices.map(matrix -> compiled.expressions.get(matrix.id())).toList();
    List<List<Expression>> earlier = new ArrayList<>();
    Map<Expression, Integer> lastReaders = new HashMap<>();
    missingInputs(planning).forEach(input -> earlier.add(List.of(input)));
    int steps = planning.isSplit ? compiled.steps.size() : 0;
    for (int step = 0; step < steps; step++) {
      Operation operation = compiled.steps.get(step).operation();
      behind
          .apply(operation.operands().map(Operand::matrix))
          .forEach(read -> lastReaders.put(read, earlier.size()));
      List<Expression> results = behind.apply(operation.results().stream());
      if (operation instanceof TallyMerge) {
        inventory.rewrite(
            results.get(0), Objects.requireNonNull(planning.graph.member(results.get(0))));
      }
      if (step < steps - 1) {
        earlier.add(results);
      }
    }
    if (earlier.isEmpty()) {
      return false;
    }
    Goal last = goals.pop();
    List<Goal> all = new ArrayList<>();
    earlier.forEach(roots -> all.add(new Goal(roots, planning.graph.options(), false)));
    all.add(last);
    earlier.stream()
        .flatMap(List::stream)
        .forEach(
            interim ->
                all.get(lastReaders.getOrDefault(interim, earlier.size()))
                    .lastNeeded()
                    .add(new Lease(interim)));
    Collections.reverse(all);
    all.forEach(goals::push);
    return true;
  }
}
