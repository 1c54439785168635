package dev.gemmgrid.exec;

import dev.gemmgrid.cluster.Application;
import dev.gemmgrid.cluster.Seat;
import dev.gemmgrid.cluster.StageTerms;
import dev.gemmgrid.compile.Explanation;
import dev.gemmgrid.compile.JobPlan;
import dev.gemmgrid.config.Options;
import dev.gemmgrid.config.Settings;
import dev.gemmgrid.exec.job.Job;
import dev.gemmgrid.exec.job.JobStage;
import dev.gemmgrid.exec.job.Uploaders;
import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.op.Schedule;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.program.Hints;
import dev.gemmgrid.source.LiteralSource;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.store.Literal;
import dev.gemmgrid.store.Stored;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Runs a planned job, and hands its results to their nodes. */
final class Execution {
  private final JobPlan planning;
  private final Schedule schedule;
  private final Map<Integer, Persistence> persisted = new HashMap<>();

  private Execution(JobPlan planning) {
    this.planning = planning;
    this.schedule = planning.schedule();
    for (JobMatrix matrix : schedule.matrices()) {
      Node node = node(matrix.id());
      Persistence persistence = node.persistence();
      if (matrix.onDevices() && persistence != null && matrix.type() == node.storedType()) {
        persisted.put(matrix.id(), persistence);
      }
    }
  }

  /** Results of up to {@code literalBytes} come to the driver. */
  static void run(JobPlan planning, Application application, long literalBytes) {
    new Execution(planning).run(application, literalBytes);
  }

  private void run(Application application, long literalBytes) {
    Options options = planning.graph.options();
    application.notices().before(planning.assignment, schedule.needsBarrier());
    Map<Integer, Blocks> markers = new HashMap<>();
    persisted.forEach((id, persistence) -> markers.put(id, persistence.marker));
    int sms = options.get(Settings.NCCL_SMS).orElse(0L).intValue();
    var job =
        new Job(
            schedule,
            inputs(),
            markers,
            new Job.Memory(planning.memoryLimit, planning.plannedBytes()),
            new Hints(
                schedule.ranks() > 1 ? sms : 0,
                options.get(Settings.REGISTER_BUFFERS),
                options.get(Settings.CUDA_GRAPHS),
                planning.emulation()),
            options.get(Settings.SLAB_BYTES));
    var terms =
        new StageTerms(
            schedule.needsBarrier(),
            options.get(Settings.SHARE_GPU),
            options.get(Settings.TIMEOUT),
            options.wiring());
    Explanation explanation = planning.explanation();
    JobStage.Outcome outcome =
        new JobStage(job).run(application, planning.assignment, terms, literalBytes);
    persisted.forEach(
        (id, persistence) ->
            persistence.update(id, node(id).expression.schema().storedRows(), outcome.ranks()));
    var run = FinishedJob.onDevices(planning, schedule, explanation, outcome.ranks());
    int depth =
        1
            + planning.compiled.inputs.keySet().stream()
                .mapToInt(id -> node(id).depth())
                .max()
                .orElse(0);
    outcome
        .results()
        .forEach((id, stored) -> complete(id, new OperationNode.Outcome(stored, null, run, depth)));
    outcome
        .literals()
        .forEach(
            (id, cells) -> {
              var source =
                  new LiteralSource(options.session(), cells, "a result", UnaryOperator.identity());
              var onDriver = (SourceNode) Nodes.of(source.in(options.session()));
              complete(id, new OperationNode.Outcome(null, onDriver, run, depth));
            });
  }

  private void complete(int id, OperationNode.Outcome outcome) {
    ((OperationNode) node(id)).complete(outcome);
    Lease.review(node(id));
  }

  private Map<Integer, Job.Input> inputs() {
    List<Seat> seats = planning.assignment.seats();
    Map<Integer, Job.Input> inputs = new HashMap<>();
    planning.compiled.inputs.forEach(
        (id, name) -> {
          Persistence persistence = persisted.get(id);
          RowOwners laidOut = persistence == null ? null : persistence.ownersOn(seats);
          Literal literal = node(id).literal();
          if (literal != null) {
            RowOwners owners =
                laidOut != null ? laidOut : RowOwners.even(literal.rows(), seats.size());
            inputs.put(id, new Job.Input(null, literal, name, owners, false));
          } else {
            Stored stored = node(id).slabs();
            RowOwners owners = laidOut != null ? laidOut : Uploaders.of(stored.shards(), seats);
            inputs.put(id, new Job.Input(stored.store(), null, name, owners, laidOut == null));
          }
        });
    return inputs;
  }

  private Node node(int id) {
    return Nodes.of(planning.compiled.expressions.get(id));
  }
}
