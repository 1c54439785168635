package dev.gemmgrid.runtime;

import dev.gemmgrid.algorithm.Machine;
import dev.gemmgrid.algorithm.Matrix;
import dev.gemmgrid.algorithm.Operand;
import dev.gemmgrid.algorithm.Operation;
import dev.gemmgrid.algorithm.Planner;
import dev.gemmgrid.algorithm.Schedule;
import dev.gemmgrid.io.Document;
import dev.gemmgrid.program.Speeds;
import dev.gemmgrid.runtime.rank.Application;
import dev.gemmgrid.runtime.rank.Lineup;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A job's plan for the cluster as it is now. */
public final class Planning {
  /** Matrices that stay on the devices may take this share of their memory. */
  private static final double RESIDENT_SHARE = 0.75;

  final Graph graph;
  final Compiler compiled;
  final double memoryLimit;
  private final Lineup lineup;
  private final Speeds speeds;
  private final @Nullable String profileNote;
  private final List<Planner.Decision> decisions;

  private Planning(Graph graph, Lineup lineup, Compiler compiled, double memoryLimit, double room) {
    this.graph = graph;
    this.lineup = lineup;
    this.compiled = compiled;
    this.memoryLimit = memoryLimit;
    Machine machine =
        lineup.machine().withMemory(Math.max(0, room - residentBytes(compiled, lineup)));
    String path = graph.options().get(Settings.PROFILE).orElse(null);
    Profile profile = path == null ? null : Profile.readFor(lineup.backend(), document(path));
    Machine measured = profile == null ? machine : profile.applyTo(machine);
    this.profileNote = profile == null ? null : path + ": " + profile.describe();
    this.speeds = measured.speeds();
    this.decisions =
        compiled.steps.stream()
            .map(step -> Planner.decide(step.operation(), measured, step.options().choices()))
            .toList();
  }

  /**
   * Plans all that the roots need as one job, if its intermediate results can stay on the devices.
   *
   * @param outer the options of a larger job that has been split
   * @param budget what to plan for at most, if a rank has found less room than the settings give
   */
  static Planning of(List<Node> roots, Options outer, double budget) {
    Options inherited = outer;
    for (boolean whole : new boolean[] {true, false}) {
      var graph = new Graph(roots, whole, inherited);
      inherited = graph.options();
      Lineup lineup = lineup(graph.options());
      double limit =
          Math.min(
              lineup.machine().memoryBytes(),
              graph.options().get(Settings.MEMORY_LIMIT).orElse(Long.MAX_VALUE).doubleValue());
      double room = Math.min(limit, budget);
      boolean mayTalk = lineup.machine().ranks() == 1 || lineup.machine().barrierRefusal() == null;
      for (boolean keeps : new boolean[] {true, false}) {
        var compiled = new Compiler(graph, lineup.seats(), keeps);
        boolean fits = residentBytes(compiled, lineup) <= RESIDENT_SHARE * room;
        if ((fits && (mayTalk || compiled.steps.size() <= 1)) || (!whole && !keeps)) {
          return new Planning(graph, lineup, compiled, limit, room);
        }
      }
    }
    throw new AssertionError();
  }

  private static Lineup lineup(Options options) {
    return Application.of(options.session().sparkContext()).cluster().lineup(options.request());
  }

  /** The most that matrices on a rank's device take at any step. */
  private static double residentBytes(Compiler compiled, Lineup lineup) {
    return peakBytes(compiled, true) / lineup.seats().size();
  }

  private static double peakBytes(Compiler compiled, boolean withPersisted) {
    List<Operation> operations = compiled.steps.stream().map(Compiler.Step::operation).toList();
    double[] live = new double[operations.size()];
    Map<Integer, Integer> lastUses = Schedule.lastUses(operations);
    Set<Integer> counted = new HashSet<>();
    for (int step = 0; step < live.length; step++) {
      for (Matrix matrix : operations.get(step).matrices().toList()) {
        boolean persisted = compiled.nodes.get(matrix.id()).persistence() != null;
        if (matrix.onDevices() && (withPersisted || !persisted) && counted.add(matrix.id())) {
          int last = persisted ? live.length - 1 : lastUses.getOrDefault(matrix.id(), step);
          for (int during = persisted ? 0 : step; during <= last; during++) {
            live[during] += matrix.bytes();
          }
        }
      }
    }
    return DoubleStream.of(live).max().orElse(0);
  }

  /** What a rank's program is expected to allocate. */
  double plannedBytes() {
    double working = decisions.stream().mapToDouble(Planner.Decision::deviceBytes).max().orElse(0);
    return working + peakBytes(compiled, false) / lineup.seats().size();
  }

  public Lineup lineup() {
    return lineup;
  }

  /** The cost model that it was planned with. */
  public Speeds speeds() {
    return speeds;
  }

  /** A file, as the job's session reaches it. */
  public Document document(String path) {
    return new Document(path, graph.options().session().sessionState().newHadoopConf());
  }

  public Schedule schedule() {
    return new Schedule(
        IntStream.range(0, decisions.size())
            .mapToObj(
                step ->
                    new Schedule.Step(
                        compiled.steps.get(step).operation(), decisions.get(step).plan()))
            .toList());
  }

  List<String> explain() {
    List<String> lines = new ArrayList<>();
    for (int step = 0; step < decisions.size(); step++) {
      Operation operation = compiled.steps.get(step).operation();
      lines.add((decisions.size() > 1 ? (step + 1) + ". " : "") + operation.describe());
      if (step == 0) {
        explainDevices(lines);
      }
      decisions.get(step).explanation().forEach(line -> lines.add("  " + line));
      lines.add(
          (operation.isProduct() ? "  left:      " : "  A:         ") + origin(operation.a()));
      if (operation.b() != null) {
        lines.add("  right:     " + origin(operation.b()));
      }
    }
    graph.padding().forEach(line -> lines.add("  padding:   " + line));
    return lines;
  }

  private void explainDevices(List<String> lines) {
    int ranks = lineup.seats().size();
    lines.add(
        "  backend:   %s, %d %s on %s"
            .formatted(
                lineup.backend(), ranks, ranks == 1 ? "rank" : "ranks", lineup.deviceName()));
    if (lineup.fallbackReason() != null) {
      lines.add("  no GPU:    " + lineup.fallbackReason());
    }
    if (profileNote != null) {
      lines.add("  profile:   " + profileNote);
    }
    if (lineup.note() != null) {
      lines.add("  note:      " + lineup.note());
    }
  }

  private String origin(Operand operand) {
    Matrix matrix = operand.matrix();
    Node node = compiled.nodes.get(matrix.id());
    String origin;
    if (!compiled.inputs.containsKey(matrix.id())) {
      int step =
          IntStream.range(0, decisions.size())
              .filter(
                  s ->
                      compiled
                          .steps
                          .get(s)
                          .operation()
                          .results()
                          .anyMatch(r -> r.id() == matrix.id()))
              .findFirst()
              .orElseThrow();
      origin = "the result of step " + (step + 1) + ", on the devices";
    } else if (node instanceof OperationNode) {
      origin = node.isStored() ? "an earlier result" : "the result of a job of its own";
    } else {
      origin = node.explain().get(0);
    }
    boolean persisted =
        matrix.onDevices() && matrix.onHost() && compiled.inputs.containsKey(matrix.id());
    return origin
        + (persisted ? ", persisted on the devices" : "")
        + (operand.transposed() ? ", transposed" : "");
  }
}
