package dev.gemmgrid.compile;

import dev.gemmgrid.cluster.Application;
import dev.gemmgrid.cluster.Backend;
import dev.gemmgrid.cluster.RankAssignment;
import dev.gemmgrid.config.Options;
import dev.gemmgrid.config.Profile;
import dev.gemmgrid.config.Settings;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Libraries;
import dev.gemmgrid.format.common.Document;
import dev.gemmgrid.op.Operations;
import dev.gemmgrid.op.Schedule;
import dev.gemmgrid.op.factor.BlockFactors;
import dev.gemmgrid.op.factor.FactorPlanner;
import dev.gemmgrid.plan.Decision;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.plan.Machine;
import dev.gemmgrid.plan.Operation;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.program.Fp64Emulation;
import dev.gemmgrid.program.Speeds;
import dev.gemmgrid.source.Source;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A job's plan for the cluster as it is now. */
public final class JobPlan {
  /** Matrices that stay on the devices may take this share of their memory. */
  private static final double RESIDENT_SHARE = 0.75;

  public final Graph graph;
  public final RankAssignment assignment;
  public final Compiler compiled;
  public final double memoryLimit;

  /**
   * Whether the steps must be jobs of their own, since their results cannot stay on the devices.
   */
  public final boolean isSplit;

  private final Inventory inventory;
  private final Machine machine;
  private final EmulationPlan emulation;
  private final @Nullable String profileNote;
  private @Nullable List<Decision> decisions;

  /**
   * Plans all of a graph.
   *
   * @param budget what to plan for at most, if a rank has found less room than the settings give
   */
  public JobPlan(Graph graph, Inventory inventory, double budget) {
    this.inventory = inventory;
    this.graph = graph;
    Options options = graph.options();
    RankAssignment all = assignment(options);
    int most = graph.mostRanks();
    assignment =
        all.seats().size() <= most
            ? all
            : assignment(options.with(Settings.RANKS, Integer.toString(most)));
    graph.shareReductions(assignment.seats().size());
    memoryLimit =
        Math.min(
            assignment.machine().memoryBytes(),
            options.get(Settings.MEMORY_LIMIT).orElse(Long.MAX_VALUE).doubleValue());
    double room = Math.min(memoryLimit, budget);
    List<StepDraft> drafts = StepDrafter.of(graph);
    var keeping = new Compiler(graph, drafts, inventory, assignment.seats(), true);
    compiled =
        fits(keeping, room)
            ? keeping
            : new Compiler(graph, drafts, inventory, assignment.seats(), false);
    isSplit = compiled.steps.size() > 1 && !fits(compiled, room);
    double free = Math.max(0, room - (isSplit ? 0 : peakBytes(compiled, true)));
    emulation = planEmulation(options, free);
    free -= (double) emulation.mode().deviceBytes();
    // Slabs that are in the way would go to the host, and have to be uploaded after all.
    double slabs = inputSlabBytes();
    Machine left = assignment.machine().withMemory(slabs <= free / 2 ? free - slabs : free);
    String path = options.get(Settings.PROFILE).orElse(null);
    Profile profile =
        path == null
            ? null
            : Profile.readFor(
                assignment.backend(),
                new Document(path, options.session().sessionState().newHadoopConf()));
    Machine measured = profile == null ? left : profile.applyTo(left);
    machine = compiled.steps.size() > 1 && left.ranks() > 1 ? measured.inBarrier() : measured;
    profileNote = profile == null ? null : path + ": " + profile.describe();
  }

  /** What a rank's program is expected to allocate. */
  public double plannedBytes() {
    return decisions().stream().mapToDouble(Decision::deviceBytes).max().orElse(0)
        + peakBytes(compiled, false)
        + (double) emulation().deviceBytes();
  }

  public Fp64Emulation emulation() {
    return emulationInUse().mode();
  }

  /** What its persisted matrices take beside that, which a budget must include. */
  public double persistedBytes() {
    return peakBytes(compiled, true) - peakBytes(compiled, false);
  }

  public Schedule schedule() {
    return new Schedule(
        IntStream.range(0, compiled.steps.size())
            .mapToObj(
                step ->
                    new Schedule.Step(
                        compiled.steps.get(step).operation(), decisions().get(step).plan()))
            .toList());
  }

  public Speeds speeds() {
    return machine.speeds();
  }

  public Explanation explanation() {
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

  private EmulationPlan planEmulation(Options options, double free) {
    if (compiled.steps.stream().map(Compiler.Step::operation).noneMatch(EmulationPlan::suits)) {
      return EmulationPlan.NONE;
    }
    return EmulationPlan.of(
        options.get(Settings.FP64_EMULATION).orElse(null),
        assignment.seats().stream()
            .flatMap(seat -> Stream.ofNullable(seat.gpu()))
            .map(Gpu::spec)
            .toList(),
        Libraries.cuda(),
        free - factorBytes(compiled));
  }

  /** Only the plans tell whether the products are in FP64 after all. */
  private EmulationPlan emulationInUse() {
    if (emulation.equals(EmulationPlan.NONE)) {
      return emulation;
    }
    return schedule().steps().stream()
            .anyMatch(
                step ->
                    EmulationPlan.suits(step.operation())
                        && !step.plan().has(Plan.Trait.FLOAT_PANELS))
        ? emulation
        : EmulationPlan.NONE;
  }

  private List<String> notes() {
    int ranks = assignment.seats().size();
    List<String> lines = new ArrayList<>();
    lines.add(
        "  backend:   %s, %d %s on %s"
            .formatted(
                assignment.backend(),
                ranks,
                ranks == 1 ? "rank" : "ranks",
                assignment.deviceName()));
    if (assignment.fallbackReason() != null) {
      lines.add("  no GPU:    " + assignment.fallbackReason());
    }
    if (compiled.steps.stream().anyMatch(step -> step.operation() instanceof BlockFactors)) {
      lines.add("  solver:    " + solver());
    }
    String ofDoubles = emulationInUse().note();
    if (ofDoubles != null) {
      lines.add("  doubles:   " + ofDoubles);
    }
    if (profileNote != null) {
      lines.add("  profile:   " + profileNote);
    }
    if (assignment.note() != null) {
      lines.add("  note:      " + assignment.note());
    }
    if (isSplit) {
      lines.add(
          "  note:      each step is a job of its own, since its result cannot stay on the devices");
    }
    return lines;
  }

  private String solver() {
    return assignment.backend() == Backend.CPU
        ? "LAPACK"
        : Application.of(graph.options().session().sparkContext())
            .cluster()
            .solverFault(assignment.seats())
            .map(fault -> "LAPACK on the host, for want of cuSOLVER: " + fault)
            .orElse("cuSOLVER");
  }

  static RankAssignment assignment(Options options) {
    return Application.of(options.session().sparkContext()).cluster().assignment(options.request());
  }

  /**
   * What the sources that the job reads from their slabs may take of a rank's GPU. It does not ask
   * where they do lie, since the plan, and so the result's bits, would then depend on that.
   */
  private double inputSlabBytes() {
    return assignment.backend() == Backend.CPU
        ? 0
        : compiled.inputs.keySet().stream()
                .map(compiled.expressions::get)
                .filter(input -> input.operator() instanceof Source && !inventory.isLiteral(input))
                .filter(input -> !inventory.isLaidOut(input, assignment.seats()))
                .filter(input -> inventory.entries(input) == null)
                .mapToDouble(
                    input ->
                        (double) input.schema().storedRows()
                            * input.schema().storedCols()
                            * inventory.storedType(input).bytes())
                .sum()
            / assignment.seats().size();
  }

  /** Whether it can be one job. Ranks that cannot talk cannot hand results on to one another. */
  private boolean fits(Compiler candidate, double room) {
    boolean mayTalk =
        assignment.machine().ranks() == 1 || assignment.machine().barrierRefusal() == null;
    double resident = peakBytes(candidate, true);
    return resident <= RESIDENT_SHARE * room
        && resident + factorBytes(candidate) <= room
        && (mayTalk || candidate.steps.size() <= 1);
  }

  /** Other steps shrink to the memory that is left, but a factorization cannot. */
  private double factorBytes(Compiler candidate) {
    return candidate.steps.stream()
        .mapToDouble(
            step ->
                step.operation() instanceof BlockFactors factors
                    ? FactorPlanner.deviceBytes(
                        factors, assignment.machine(), step.options().choices())
                    : 0)
        .max()
        .orElse(0);
  }

  /** The most that matrices on a rank's device take at any step. */
  private double peakBytes(Compiler candidate, boolean withPersisted) {
    List<Operation> operations = candidate.steps.stream().map(Compiler.Step::operation).toList();
    double[] changes = new double[operations.size() + 1];
    Map<Integer, Integer> lastUses = Operation.lastUses(operations);
    Set<Integer> counted = new HashSet<>();
    for (int step = 0; step < operations.size(); step++) {
      for (JobMatrix matrix : operations.get(step).matrices().toList()) {
        boolean persisted = inventory.isPersisted(candidate.expressions.get(matrix.id()));
        if (matrix.onDevices() && (withPersisted || !persisted) && counted.add(matrix.id())) {
          changes[persisted ? 0 : step] += matrix.bytes();
          changes[persisted ? operations.size() : lastUses.getOrDefault(matrix.id(), step) + 1] -=
              matrix.bytes();
        }
      }
    }
    Arrays.parallelPrefix(changes, Double::sum);
    return Math.max(0, DoubleStream.of(changes).max().orElse(0)) / assignment.seats().size();
  }
}
