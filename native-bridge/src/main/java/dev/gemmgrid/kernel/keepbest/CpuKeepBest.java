package dev.gemmgrid.kernel.keepbest;

import dev.gemmgrid.cpu.memory.CellArray;
import dev.gemmgrid.cpu.memory.HeapMemory;
import dev.gemmgrid.program.Bands;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Score;
import java.util.Comparator;
import java.util.PriorityQueue;

/** {@link KeepBestStep} on the heap, a row at a time. */
public final class CpuKeepBest {
  private record Match(double score, double number) {}

  /** Adding zero makes -0.0 equal to 0.0. */
  private static final Comparator<Match> WORST_FIRST =
      Comparator.comparingDouble((Match match) -> match.score + 0.0)
          .thenComparingDouble(match -> -match.number);

  private final HeapMemory memory;

  private CpuKeepBest(HeapMemory memory) {
    this.memory = memory;
  }

  public static void run(KeepBestStep op, HeapMemory memory, Bands bands) {
    var matches = new CpuKeepBest(memory);
    bands.run(op.rough().rows(), op.rough().cols(), (from, to) -> matches.keepBest(op, from, to));
  }

  private void keepBest(KeepBestStep op, long from, long to) {
    CellArray norms = memory.cells(op.corpusNorms());
    CellArray scores = memory.cells(op.rough());
    double roughness = Score.roughness(op.queries().cols());
    for (long row = from; row < to; row++) {
      double[] query = memory.row(op.queries(), row);
      double norm = memory.row(op.queryNorms(), row)[0];
      PriorityQueue<Match> best = load(op.best(), row);
      int first = (int) op.rough().rows(row, 1).offset();
      for (int col = 0; col < op.rough().cols(); col++) {
        boolean full = best.size() == op.capacity();
        double needed = full ? best.element().score : op.threshold();
        double other = norms.value((int) op.corpusNorms().offset() + col);
        if (mayReach(
            op.score(),
            needed,
            scores.value(first + col) + roughness * norm * other,
            norm,
            other)) {
          double score = exact(op.score(), query, memory.row(op.corpus(), col));
          if (full ? score > needed : score >= needed) {
            best.add(new Match(score, (double) (op.firstMatch() + col)));
            if (full) {
              best.remove();
            }
          }
        }
      }
      store(best, op.best(), row);
    }
  }

  /** Whether rows of these norms whose dot product is at most {@code dot} can reach a score. */
  private static boolean mayReach(Score score, double needed, double dot, double a, double b) {
    double least =
        switch (score) {
          case DOT -> needed;
          case COSINE -> needed * a * b;
          case L2 -> ((a * a + b * b) * (1 - Score.MARGIN) - needed * needed) / 2;
        };
    return Double.isNaN(dot) || Double.isNaN(least) || dot >= least;
  }

  private static double exact(Score score, double[] query, double[] match) {
    double sum = 0;
    double querySquares = 0;
    double matchSquares = 0;
    for (int at = 0; at < query.length; at++) {
      double difference = query[at] - match[at];
      sum += score == Score.L2 ? difference * difference : query[at] * match[at];
      querySquares += query[at] * query[at];
      matchSquares += match[at] * match[at];
    }
    if (score != Score.COSINE) {
      return score == Score.L2 ? -Math.sqrt(sum) : sum;
    }
    double both = querySquares * matchSquares;
    double norms =
        both >= Double.MIN_NORMAL
            ? Math.sqrt(both)
            : Math.sqrt(querySquares) * Math.sqrt(matchSquares);
    return norms == 0 ? 0 : Math.max(-1, Math.min(1, sum / norms));
  }

  private PriorityQueue<Match> load(View view, long row) {
    CellArray cells = memory.cells(view);
    int first = (int) view.rows(row, 1).offset();
    var best = new PriorityQueue<>(WORST_FIRST);
    for (int entry = 0; entry < cells.value(first); entry++) {
      best.add(new Match(cells.value(first + 1 + 2 * entry), cells.value(first + 2 + 2 * entry)));
    }
    return best;
  }

  private void store(PriorityQueue<Match> best, View view, long row) {
    CellArray cells = memory.cells(view);
    int at = (int) view.rows(row, 1).offset();
    cells.store(at++, best.size());
    for (Match match : best) {
      cells.store(at++, match.score);
      cells.store(at++, match.number);
    }
  }
}
