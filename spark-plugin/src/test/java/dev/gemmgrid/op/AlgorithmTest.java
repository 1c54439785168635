package dev.gemmgrid.op;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.kernel.search.Criterion;
import dev.gemmgrid.layout.Grid;
import dev.gemmgrid.layout.Occupancy;
import dev.gemmgrid.op.matmul.MatrixProduct;
import dev.gemmgrid.op.matmul.ProductPlanner;
import dev.gemmgrid.plan.Algorithm;
import dev.gemmgrid.plan.Choices;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.plan.Machine;
import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.plan.Operation;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.plan.Precision;
import dev.gemmgrid.plan.Ranking;
import dev.gemmgrid.plan.builder.Loop;
import dev.gemmgrid.program.Checker;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Score;
import dev.gemmgrid.program.Simulator;
import dev.gemmgrid.program.Speeds;
import dev.gemmgrid.program.Symmetry;
import dev.gemmgrid.program.Timeline;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class AlgorithmTest {
  private static final int[] RANKS = {1, 2, 3, 4, 6};
  private static final List<Long> SIZES = List.of(0L, 1L, 2L, 7L, 13L, 31L);

  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void programsAreSoundAndDownloadEachCellOnce(Algorithm algorithm) {
    var random = new Random(7);
    for (int trial = 0; trial < 400; trial++) {
      int ranks = RANKS[trial % RANKS.length];
      MatrixProduct product =
          Arbitrary.product(random, ranks, () -> Arbitrary.oneOf(random, SIZES));
      var plan =
          new Plan(
              algorithm,
              algorithm == Algorithm.SUMMA && !product.needsWholeRows()
                  ? Arbitrary.grid(random, ranks)
                  : new Grid(ranks, 1, random.nextBoolean()),
              1 + random.nextInt(9),
              1 + random.nextInt(9),
              2 + random.nextInt(12),
              5 + random.nextInt(40),
              2 + random.nextInt(12),
              random.nextInt(4),
              random.nextBoolean(),
              product.isSymmetric() && algorithm.splitsInner()
                  ? Plan.Shortcut.TRIANGLE
                  : Plan.Shortcut.NONE,
              !algorithm.splitsInner() && trial % 3 == 0 ? Set.of(Plan.Trait.TAPERS) : Set.of());
      List<Program> programs =
          Products.programs(
              List.of(new Schedule.Step(product, plan)), Arbitrary.owners(random, ranks));
      assertEquals(List.of(), Checker.problems(programs), () -> plan + " " + product);
      Products.assertEachCellDownloadedOnce(product, programs);
    }
  }

  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void aChainIsSoundAndDownloadsOnlyItsLastResult(Algorithm algorithm) {
    var random = new Random(5);
    for (int trial = 0; trial < 40; trial++) {
      Machine machine = Products.gpus(RANKS[trial % RANKS.length], 1e9);
      var choices = new Choices(algorithm, null, 3L, 5L, 7L, trial % 3);
      JobMatrix x = Products.matrix(0, 13, 13);
      List<Schedule.Step> steps = new ArrayList<>();
      for (int id = 2; id < 6; id++) {
        var result =
            new JobMatrix(
                id,
                ElementType.FP32,
                13,
                13,
                id == 5,
                id < 5,
                false,
                null,
                new JobMatrix.Range(1, true));
        Operand earlier = Operand.whole(x, random.nextBoolean(), "x");
        Operand weights = Operand.whole(Products.matrix(1, 13, 13), random.nextBoolean(), "w");
        boolean left = random.nextBoolean();
        var step =
            Products.of(
                left ? earlier : weights,
                left ? weights : earlier,
                Arbitrary.precision(random),
                result);
        steps.add(new Schedule.Step(step, ProductPlanner.decide(step, machine, choices).plan()));
        x = result;
      }
      List<Program> programs = Products.programs(steps, Arbitrary.owners(random, machine.ranks()));
      assertEquals(List.of(), Checker.problems(programs));
      Products.assertEachCellDownloadedOnce(steps.get(3).operation(), programs);
    }
  }

  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void tilesOfZerosAreNeitherLoadedNorMultiplied(Algorithm algorithm) {
    for (int ranks : RANKS) {
      // Block-diagonal, in eight tiles a side.
      List<Occupancy.Band> bands =
          IntStream.range(0, 8)
              .mapToObj(
                  tile ->
                      new Occupancy.Band(1024, Occupancy.segmentsOf(Loop.piece(8192, tile, 1024))))
              .toList();
      var occupancy = new Occupancy(List.of(Indices.range(0, 8192)), List.of(bands));
      Operand x =
          Operand.whole(
              new JobMatrix(
                  0,
                  ElementType.FP64,
                  8192,
                  8192,
                  true,
                  false,
                  false,
                  occupancy,
                  new JobMatrix.Range(1, true)),
              false,
              "x");
      var product = Products.of(x, x, Precision.FP64, Products.matrix(2, 8192, 8192));
      Plan plan =
          ProductPlanner.decide(product, Products.gpus(ranks, 70e9), Products.forced(algorithm, 2))
              .plan();
      List<Program> programs = Products.programs(plan, product);

      assertEquals(List.of(), Checker.problems(programs));
      double flops =
          programs.stream().flatMap(p -> p.ops(GemmStep.class)).mapToDouble(GemmStep::flops).sum();
      double uploaded =
          programs.stream()
              .flatMap(p -> p.ops(Op.Upload.class))
              .mapToDouble(op -> op.target().bytes())
              .sum();
      // Shares that do not divide the tile are padded or, in a broadcast, straddle two.
      double slack = 1024 % ranks == 0 ? 1 : algorithm == Algorithm.BROADCAST ? 2 : 1.01;
      assertTrue(flops <= slack * 8 * 2 * Math.pow(1024, 3), () -> flops + " " + plan);
      assertTrue(uploaded <= slack * x.matrix().bytes() / 4, () -> uploaded + " " + plan);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"ALL_GATHER", "REDUCE_SCATTER", "ALL_REDUCE"})
  void raggedProductsMayHaveWindows(Algorithm algorithm) {
    var random = new Random(3);
    for (int trial = 0; trial < 40; trial++) {
      int ranks = 2 + trial % 5;
      MatrixProduct product = Products.even(67, 53, 43, algorithm.splitsInner());
      Plan plan =
          ProductPlanner.decide(product, Products.gpus(ranks, 70e9), Products.forced(algorithm, 2))
              .plan();
      List<Symmetry> all =
          Products.programs(
                  List.of(new Schedule.Step(product, plan)), Arbitrary.owners(random, ranks))
              .stream()
              .map(rank -> Symmetry.of(rank, "host"))
              .toList();
      assertEquals(List.of(Group.everyone(ranks)), Symmetry.groupsOf(all), plan::toString);
    }
  }

  @Test
  void theCheckerFindsAWaitTakenOutOfSumma() {
    List<Program> programs = new ArrayList<>(summa());
    List<Program.Step> steps = new ArrayList<>(programs.get(1).steps());
    int gemm = firstStep(steps, GemmStep.class);
    steps.set(gemm, new Program.Step(steps.get(gemm).op(), List.of()));
    programs.set(1, new Program(steps, programs.get(1).groups()));

    assertTrue(Checker.problems(programs).get(0).startsWith("Race on rank 1"));
  }

  @Test
  void theCheckerFindsABroadcastTakenOutOfSumma() {
    List<Program> programs = new ArrayList<>(summa());
    List<Program.Step> steps = new ArrayList<>(programs.get(2).steps());
    int broadcast = firstStep(steps, Op.Broadcast.class);
    steps.set(broadcast, new Program.Step(new Op.Exchange(List.of(), List.of()), List.of()));
    programs.set(2, new Program(steps, programs.get(2).groups()));

    assertTrue(Checker.problems(programs).stream().anyMatch(p -> p.startsWith("Deadlock")));
  }

  /** Under the cost model, with links so slow that they would add half to the math's time. */
  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void lookaheadHidesTransfersBehindTheMath(Algorithm algorithm) {
    var speeds = new Speeds(55e12, 40e9, 60e9, 30e-6);
    MatrixProduct product = Products.even(65536, 65536, 65536, algorithm.splitsInner());
    double[] exposed = new double[3];
    for (int lookahead : new int[] {0, 2}) {
      Plan plan =
          ProductPlanner.decide(
                  product, Products.gpus(4, 70e9), Products.forced(algorithm, lookahead))
              .plan();
      for (Timeline rank : Simulator.run(Products.programs(plan, product), speeds)) {
        exposed[lookahead] =
            Math.max(exposed[lookahead], rank.seconds() - rank.busySeconds(Lane.MATH));
      }
    }
    assertTrue(exposed[2] < exposed[0] / 1.8, () -> exposed[2] + " s exposed, of " + exposed[0]);
  }

  /** Under the cost model. */
  @Test
  void aSearchGathersItsCorpusWhileItScores() {
    var speeds = new Speeds(55e12, 40e9, 60e9, 30e-6);
    Operation search =
        Products.ranked(
            Products.of(1 << 16, 1 << 20, 256, false, true, Precision.FP32),
            new Ranking(new Criterion(Score.COSINE, false, 0, false), 10, 1, true));
    for (int lookahead : new int[] {0, 2}) {
      var choices = Products.forced(Algorithm.ALL_GATHER, lookahead);
      Plan plan = Operations.decide(search, Products.gpus(4, 70e9), choices).plan();
      for (Timeline rank : Simulator.run(Products.programs(plan, search), speeds)) {
        double exposed = rank.seconds() - rank.busySeconds(Lane.MATH);
        double network = rank.busySeconds(Lane.NETWORK);
        assertEquals(lookahead > 0, exposed < network / 2, exposed + " s exposed, of " + network);
      }
    }
  }

  @Test
  void operandsThatLieRightAreNotExchanged() {
    for (Algorithm algorithm : List.of(Algorithm.ALL_GATHER, Algorithm.REDUCE_SCATTER)) {
      MatrixProduct product = Products.even(4096, 4096, 65536, algorithm.splitsInner());
      Plan plan =
          ProductPlanner.decide(product, Products.gpus(4, 70e9), Products.forced(algorithm, 2))
              .plan();
      for (Program program : Products.programs(plan, product)) {
        assertEquals(0, program.ops(Op.Exchange.class).count());
        assertTrue(program.ops(Op.Collective.class).count() > 0);
      }
    }
  }

  private static List<Program> summa() {
    var plan =
        new Plan(Algorithm.SUMMA, new Grid(2, 2), 4, 4, 8, 29, 4, 1, false, Plan.Shortcut.NONE);
    return Products.programs(plan, Products.even(31, 29, 23, false));
  }

  private static int firstStep(List<Program.Step> steps, Class<? extends Op> kind) {
    return IntStream.range(0, steps.size())
        .filter(s -> kind.isInstance(steps.get(s).op()))
        .findFirst()
        .orElseThrow();
  }
}
