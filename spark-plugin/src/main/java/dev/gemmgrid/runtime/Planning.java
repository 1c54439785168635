package dev.gemmgrid.runtime;

import dev.gemmgrid.algorithm.Decision;
import dev.gemmgrid.algorithm.Machine;
import dev.gemmgrid.algorithm.Matrix;
import dev.gemmgrid.algorithm.Operation;
import dev.gemmgrid.algorithm.Operations;
import dev.gemmgrid.algorithm.Schedule;
import dev.gemmgrid.io.Document;
import dev.gemmgrid.program.Speeds;
import dev.gemmgrid.runtime.rank.Application;
import dev.gemmgrid.runtime.rank.Lineup;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A job's plan for the cluster as it is now. */
final class Planning {
  /** Matrices that stay on the devices may take this share of their memory. */
  private static final double RESIDENT_SHARE = 0.75;

  final Graph graph;
  final Lineup lineup;
  final Compiler compiled;
  final double memoryLimit;

  /**
   * Whether the steps must be jobs of their own, since their results cannot stay on the devices.
   */
  final boolean isSplit;

  private final Inventory inventory;
  private final Machine machine;
  private final @Nullable String profileNote;
  private @Nullable List<Decision> decisions;

  /**
   * Plans all that the roots need.
   *
   * @param outer the options of a larger job that has been split
   * @param budget what to plan for at most, if a rank has found less room than the settings give
   */
  Planning(List<Expression> roots, Inventory inventory, Options outer, double budget) {
    this.inventory = inventory;
    graph = new Graph(roots, inventory, outer);
    Options options = graph.options();
    Lineup all = lineup(options);
    int most = graph.mostRanks();
    lineup =
        all.seats().size() <= most
            ? all
            : lineup(options.with(Settings.RANKS, Integer.toString(most)));
    graph.shareReductions(lineup.seats().size());
    memoryLimit =
        Math.min(
            lineup.machine().memoryBytes(),
            options.get(Settings.MEMORY_LIMIT).orElse(Long.MAX_VALUE).doubleValue());
    double room = Math.min(memoryLimit, budget);
    List<Draft> drafts = Drafter.of(graph);
    var keeping = new Compiler(graph, drafts, inventory, lineup.seats(), true);
    compiled =
        fits(keeping, room)
            ? keeping
            : new Compiler(graph, drafts, inventory, lineup.seats(), false);
    isSplit = compiled.steps.size() > 1 && !fits(compiled, room);
    Machine left =
        lineup.machine().withMemory(Math.max(0, room - (isSplit ? 0 : peakBytes(compiled, true))));
    String path = options.get(Settings.PROFILE).orElse(null);
    Profile profile =
        path == null
            ? null
            : Profile.readFor(
                lineup.backend(),
                new Document(path, options.session().sessionState().newHadoopConf()));
    Machine measured = profile == null ? left : profile.applyTo(left);
    machine = compiled.steps.size() > 1 && left.ranks() > 1 ? measured.inBarrier() : measured;
    profileNote = profile == null ? null : path + ": " + profile.describe();
  }

  /** What a rank's program is expected to allocate. */
  double plannedBytes() {
    return decisions().stream().mapToDouble(Decision::deviceBytes).max().orElse(0)
        + peakBytes(compiled, false);
  }

  Schedule schedule() {
    return new Schedule(
        IntStream.range(0, compiled.steps.size())
            .mapToObj(
                step ->
                    new Schedule.Step(
                        compiled.steps.get(step).operation(), decisions().get(step).plan()))
            .toList());
  }

  Speeds speeds() {
    return machine.speeds();
  }

  Explanation explanation() {
    Map<Integer, Supplier<String>> origins = new HashMap<>();
    compiled
        .inputs
        .keySet()
        .forEach(id -> origins.put(id, inventory.origin(compiled.expressions.get(id))));
    return new Explanation(schedule(), decisions(), origins, notes(), graph.padding());
  }

  private List<Decision> decisions() {
    if (decisions == null) {
      decisions =
          compiled.steps.stream()
              .map(step -> Operations.decide(step.operation(), machine, step.options().choices()))
              .toList();
    }
    return decisions;
  }

  private List<String> notes() {
    int ranks = lineup.seats().size();
    List<String> lines = new ArrayList<>();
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
    if (isSplit) {
      lines.add(
          "  note:      each step is a job of its own, since its result cannot stay on the devices");
    }
    return lines;
  }

  private static Lineup lineup(Options options) {
    return Application.of(options.session().sparkContext()).cluster().lineup(options.request());
  }

  /** Whether it can be one job. Ranks that cannot talk cannot hand results on to one another. */
  private boolean fits(Compiler candidate, double room) {
    boolean mayTalk = lineup.machine().ranks() == 1 || lineup.machine().barrierRefusal() == null;
    return peakBytes(candidate, true) <= RESIDENT_SHARE * room
        && (mayTalk || candidate.steps.size() <= 1);
  }

  /** The most that matrices on a rank's device take at any step. */
  private double peakBytes(Compiler candidate, boolean withPersisted) {
    List<Operation> operations = candidate.steps.stream().map(Compiler.Step::operation).toList();
    double[] changes = new double[operations.size() + 1];
    Map<Integer, Integer> lastUses = Operation.lastUses(operations);
    Set<Integer> counted = new HashSet<>();
    for (int step = 0; step < operations.size(); step++) {
      for (Matrix matrix : operations.get(step).matrices().toList()) {
        boolean persisted = inventory.isPersisted(candidate.expressions.get(matrix.id()));
        if (matrix.onDevices() && (withPersisted || !persisted) && counted.add(matrix.id())) {
          changes[persisted ? 0 : step] += matrix.bytes();
          changes[persisted ? operations.size() : lastUses.getOrDefault(matrix.id(), step) + 1] -=
              matrix.bytes();
        }
      }
    }
    Arrays.parallelPrefix(changes, Double::sum);
    return Math.max(0, DoubleStream.of(changes).max().orElse(0)) / lineup.seats().size();
  }
}
