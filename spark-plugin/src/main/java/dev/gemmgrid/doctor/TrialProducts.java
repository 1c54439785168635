package dev.gemmgrid.doctor;

import static dev.gemmgrid.doctor.FindingList.Severity.PROBLEM;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.ProductReport;
import dev.gemmgrid.cluster.RankAssignment;
import dev.gemmgrid.plan.Algorithm;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** One small product by each algorithm. Its cells are small whole numbers, so it must be exact. */
final class TrialProducts {
  private static final int ROWS_PER_RANK = 24;
  private static final int MOST_ROWS = 768;
  private static final int LARGEST_CELL = 8;

  /** A session's defaults for these could round the product, or rule an algorithm out. */
  private static final List<String> LEFT_TO_THE_PLANNER =
      List.of("grid", "block-size", "panel-size", "strip-size", "result.type", "reduce.type");

  private final SparkSession session;
  private final Map<String, String> options;
  private final FindingList findings;
  private final double[][] left;
  private final double[][] right;
  private final double[][] expected;
  private @Nullable String whyNoBarrier;

  TrialProducts(
      SparkSession session,
      Map<String, String> options,
      RankAssignment assignment,
      FindingList findings) {
    this.session = session;
    this.options = options;
    this.findings = findings;
    this.whyNoBarrier = assignment.machine().barrierRefusal();
    int size = Math.min(MOST_ROWS, ROWS_PER_RANK * assignment.seats().size());
    var random = new Random(size);
    this.left = cells(size + 7, size + 5, random);
    this.right = cells(size + 5, size + 3, random);
    this.expected = new double[left.length][size + 3];
    for (int row = 0; row < left.length; row++) {
      for (int inner = 0; inner < right.length; inner++) {
        for (int col = 0; col < right[inner].length; col++) {
          expected[row][col] += left[row][inner] * right[inner][col];
        }
      }
    }
  }

  /** Runs them, and returns a line for each. */
  List<String> run() {
    List<String> lines = new ArrayList<>();
    lines.add(
        "Products of %d x %d by %d x %d"
            .formatted(left.length, right.length, right.length, right[0].length));
    try (GridMatrix a = GridMatrix.of(session, left);
        GridMatrix b = GridMatrix.of(session, right)) {
      for (Algorithm algorithm : Algorithm.values()) {
        lines.add(
            FactSheet.line(
                algorithm.toString(),
                algorithm != Algorithm.BROADCAST && whyNoBarrier != null
                    ? "not run: " + whyNoBarrier
                    : attempt(a, b, algorithm)));
      }
    }
    return lines;
  }

  /** Where two matrices of one shape first differ, or the empty string. */
  static String difference(double[][] actual, double[][] expected) {
    for (int row = 0; row < expected.length; row++) {
      for (int col = 0; col < expected[row].length; col++) {
        if (actual[row][col] != expected[row][col]) {
          return "cell (%d, %d) is %s and not %s"
              .formatted(row, col, actual[row][col], expected[row][col]);
        }
      }
    }
    return "";
  }

  private String attempt(GridMatrix a, GridMatrix b, Algorithm algorithm) {
    List<GridMatrix> made = new ArrayList<>(List.of(a.multiply(b)));
    try {
      optionsFor(algorithm).forEach((key, value) -> made.add(0, made.get(0).option(key, value)));
      String difference = difference(made.get(0).toLocal(), expected);
      if (!difference.isEmpty()) {
        findings.add(
            PROBLEM,
            "The product by %s is wrong: %s".formatted(algorithm, difference),
            "Trust no result from this cluster; test its GPUs with dcgmi diag and its links with nccl-tests.");
        return "WRONG";
      }
      ProductReport report = made.get(0).report();
      return "right: %s in %s, %s on %s"
          .formatted(
              report.algorithm(),
              report.precision(),
              FactSheet.count(report.ranks(), "rank"),
              report.device());
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      findings.add(
          PROBLEM,
          "The product by %s failed: %s".formatted(algorithm, FindingList.describe(failure)),
          "The executors' logs say more; for NCCL's, set spark.executorEnv.NCCL_DEBUG=INFO.");
      if (algorithm != Algorithm.BROADCAST) {
        // Each of the others could wait as long again.
        whyNoBarrier = "it needs the same ranks as " + algorithm;
      }
      return "FAILED";
    } finally {
      made.forEach(GridMatrix::close);
    }
  }

  private Map<String, String> optionsFor(Algorithm algorithm) {
    Map<String, String> all = new LinkedHashMap<>(options);
    LEFT_TO_THE_PLANNER.forEach(key -> all.put(key, "auto"));
    all.put("algorithm", algorithm.toString());
    // A conversion is one of our own kernels, and so needs NVRTC.
    all.put("precision", algorithm == Algorithm.BROADCAST ? "fp32" : "fp64");
    return all;
  }

  private static double[][] cells(int rows, int cols, Random random) {
    double[][] cells = new double[rows][cols];
    for (double[] row : cells) {
      Arrays.setAll(row, col -> random.nextInt(-LARGEST_CELL, LARGEST_CELL + 1));
    }
    return cells;
  }
}
