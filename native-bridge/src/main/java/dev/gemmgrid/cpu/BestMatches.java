package dev.gemmgrid.cpu;

import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Score;
import dev.gemmgrid.program.View;
import java.util.Arrays;
import java.util.Comparator;
import java.util.PriorityQueue;

/** {@link Op.Sketch} and {@link Op.KeepBest}, a row at a time. */
final class BestMatches {
  private record Match(double score, double number) {}

  /** Adding zero makes -0.0 equal to 0.0. */
  private static final Comparator<Match> WORST_FIRST =
      Comparator.comparingDouble((Match match) -> match.score + 0.0)
          .thenComparingDouble(match -> -match.number);

  private final HeapMemory memory;

  BestMatches(HeapMemory memory) {
    this.memory = memory;
  }

  void sketch(Op.Sketch op, long from, long to) {
    for (long row = from; row < to; row++) {
      double squares = 0;
      boolean zero = true;
      int at = (int) op.rough().rows(row, 1).offset();
      for (double value : Arrays.copyOf(row(op.source(), row), (int) op.rough().cols())) {
        memory.cells(op.rough()).store(at++, value);
        squares += value * value;
        zero &= value == 0;
      }
      double norm = Math.sqrt(squares);
      boolean usable = zero || (norm >= Score.SMALLEST_NORM && norm <= Score.LARGEST_NORM);
      memory.cells(op.norms()).store((int) (op.norms().offset() + row), usable ? norm : Double.NaN);
    }
  }

  void keepBest(Op.KeepBest op, long from, long to) {
    Cells norms = memory.cells(op.corpusNorms());
    Cells scores = memory.cells(op.rough());
    double roughness = Score.roughness(op.queries().cols());
    for (long row = from; row < to; row++) {
      double[] query = row(op.queries(), row);
      double norm = row(op.queryNorms(), row)[0];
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
          double score = exact(op.score(), query, row(op.corpus(), col));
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
    Cells cells = memory.cells(view);
    int first = (int) view.rows(row, 1).offset();
    var best = new PriorityQueue<>(WORST_FIRST);
    for (int entry = 0; entry < cells.value(first); entry++) {
      best.add(new Match(cells.value(first + 1 + 2 * entry), cells.value(first + 2 + 2 * entry)));
    }
    return best;
  }

  private void store(PriorityQueue<Match> best, View view, long row) {
    Cells cells = memory.cells(view);
    int at = (int) view.rows(row, 1).offset();
    cells.store(at++, best.size());
    for (Match match : best) {
      cells.store(at++, match.score);
      cells.store(at++, match.number);
    }
  }

  private double[] row(View view, long row) {
    Cells cells = memory.cells(view);
    int first = (int) view.rows(row, 1).offset();
    double[] values = new double[(int) view.cols()];
    for (int col = 0; col < values.length; col++) {
      values[col] = cells.value(first + col);
    }
    return values;
  }
}
