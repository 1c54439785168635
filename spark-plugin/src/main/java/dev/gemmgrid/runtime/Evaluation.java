package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.algorithm.Holders;
import dev.gemmgrid.algorithm.Matrix;
import dev.gemmgrid.algorithm.Schedule;
import dev.gemmgrid.program.Hints;
import dev.gemmgrid.runtime.job.Job;
import dev.gemmgrid.runtime.job.Uploaders;
import dev.gemmgrid.runtime.rank.Application;
import dev.gemmgrid.runtime.rank.MemoryShortage;
import dev.gemmgrid.runtime.rank.RankStage;
import dev.gemmgrid.runtime.rank.Seat;
import dev.gemmgrid.runtime.spark.Blocks;
import dev.gemmgrid.runtime.spark.Failures;
import dev.gemmgrid.runtime.store.Stored;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/** Computes matrices, and lays out those that are persisted, in as few jobs as it can. */
final class Evaluation {
  /** How often a job is planned anew because an executor was lost or memory was short. */
  private static final int MOST_REPLANS = 4;

  private final List<Node> roots;
  private final Application application;
  private final List<Lease> interim = new ArrayList<>();
  private double budget = Double.MAX_VALUE;
  private @Nullable MemoryShortage lastShortage;

  private final Options outer;

  private Evaluation(List<Node> roots, Options outer) {
    this.outer = outer;
    this.roots = roots;
    this.application = Application.of(roots.get(0).session.sparkContext());
  }

  /** The roots' sources must be packed. */
  static void compute(List<? extends Node> roots) {
    compute(roots, new Options(roots.get(0).session));
  }

  private static void compute(List<? extends Node> roots, Options outer) {
    List<Node> distinct = roots.stream().distinct().map(Node.class::cast).toList();
    // Only the last is locked, since the others may have to wait for nodes that come after them.
    Node last = Collections.max(distinct, Comparator.comparingLong(node -> node.number));
    var evaluation = new Evaluation(distinct, outer);
    try {
      Node.exclusively(List.of(last), evaluation::run);
    } finally {
      evaluation.interim.forEach(Lease::close);
    }
  }

  private void run() {
    for (Node root : roots) {
      if (!root.isStored()) {
        Frame frame = root.frame();
        new Capacity(root.session, root instanceof ProductNode ? "The product" : "The result")
            .require(frame.storedRows(), frame.storedCols(), frame.type());
      }
    }
    for (int replans = 0; ; replans++) {
      Node.forgetStranded(roots);
      if (roots.stream().allMatch(root -> root.isStored() && root.persistence() == null)) {
        return;
      }
      Planning planning = planWithInputsStored();
      try {
        if (!planning.compiled.steps.isEmpty()) {
          run(planning);
        }
        return;
      } catch (Exception failure) { // Scala throws checked exceptions undeclared.
        MemoryShortage shortage = ExceptionUtils.throwableOfType(failure, MemoryShortage.class);
        if (Failures.isCancellation(failure)
            || (shortage == null && !lostRanks(planning, failure))) {
          throw failure;
        } else if (replans == MOST_REPLANS) {
          throw new GemmGridException(
              shortage != null
                  ? String.valueOf(shortage.getMessage())
                  : "The job was planned %d times, and lacked an executor each time.%s"
                      .formatted(MOST_REPLANS + 1, application.cluster().lossNote()),
              failure);
        }
        if (shortage != null) {
          lastShortage = shortage;
          budget = shortage.nextBudget(planning.plannedBytes());
        }
      }
    }
  }

  private boolean lostRanks(Planning planning, Exception failure) {
    return RankStage.lackedRanks(failure)
        || application.cluster().hasLostAny(planning.lineup().seats());
  }

  /** What the plan leaves to jobs of their own is computed first, and may then change the plan. */
  private Planning planWithInputsStored() {
    while (true) {
      Planning planning = plan();
      List<Node> missing =
          planning.compiled.inputs.keySet().stream()
              .map(planning.compiled.nodes::get)
              .filter(node -> !node.isStored())
              .toList();
      if (missing.isEmpty()) {
        return planning;
      }
      missing.forEach(node -> interim.add(new Lease(node)));
      missing.forEach(node -> store(node, planning.graph.options()));
    }
  }

  private Planning plan() {
    try {
      return Planning.of(roots, outer, budget);
    } catch (GemmGridException refusal) {
      throw lastShortage == null ? refusal : lastShortage.explain(refusal);
    }
  }

  private static void store(Node node, Options outer) {
    if (node instanceof PreparedNode prepared) {
      store(prepared.input(), outer);
      prepared.stored();
    } else if (!node.isStored()) {
      compute(List.of(node), outer);
    }
  }

  private void run(Planning planning) {
    Options options = planning.graph.options();
    Schedule schedule = planning.schedule();
    application.notices().before(planning.lineup(), schedule.needsBarrier());
    List<Node> nodes = planning.compiled.nodes;
    Map<Integer, Persistence> persisted = persisted(schedule, nodes);
    Map<Integer, Blocks> markers = new HashMap<>();
    persisted.forEach((id, persistence) -> markers.put(id, persistence.marker));
    int sms = options.get(Settings.NCCL_SMS).orElse(0L).intValue();
    var job =
        new Job(
            schedule,
            inputs(planning, persisted),
            markers,
            new Job.Memory(planning.memoryLimit, planning.plannedBytes()),
            new Hints(
                schedule.ranks() > 1 ? sms : 0,
                options.get(Settings.REGISTER_BUFFERS),
                options.get(Settings.CUDA_GRAPHS)),
            options.get(Settings.SLAB_BYTES));
    var terms =
        new RankStage.Terms(
            schedule.needsBarrier(),
            options.get(Settings.SHARE_GPU),
            options.get(Settings.TIMEOUT),
            sms);
    Job.Outcome outcome = job.run(application, planning.lineup(), terms);
    persisted.forEach(
        (id, persistence) ->
            persistence.update(id, nodes.get(id).frame().storedRows(), outcome.ranks()));
    var run = new Expression.Run(planning, outcome.ranks());
    outcome
        .results()
        .forEach((id, stored) -> ((OperationNode) nodes.get(id)).complete(stored, run));
  }

  private static Map<Integer, Persistence> persisted(Schedule schedule, List<Node> nodes) {
    Map<Integer, Persistence> persisted = new HashMap<>();
    for (Matrix matrix : schedule.matrices()) {
      Node node = nodes.get(matrix.id());
      Persistence persistence = node.persistence();
      if (matrix.onDevices() && persistence != null && matrix.type() == node.frame().type()) {
        persisted.put(matrix.id(), persistence);
      }
    }
    return persisted;
  }

  private static Map<Integer, Job.Input> inputs(
      Planning planning, Map<Integer, Persistence> persisted) {
    List<Seat> seats = planning.lineup().seats();
    Map<Integer, Job.Input> inputs = new HashMap<>();
    planning.compiled.inputs.forEach(
        (id, name) -> {
          Stored stored = planning.compiled.nodes.get(id).forRanks();
          Persistence persistence = persisted.get(id);
          Holders laidOut = persistence == null ? null : persistence.holdersOn(seats);
          Holders holders = laidOut != null ? laidOut : Uploaders.of(stored.shards(), seats);
          inputs.put(id, new Job.Input(stored.store(), name, holders, laidOut == null));
        });
    return inputs;
  }
}
