package dev.gemmgrid.kernel.keepbest;

import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Score;
import java.util.List;

/**
 * Adds to each query's best matches those among some rows of a corpus. A row is scored exactly, in
 * FP64, unless its rough score shows that it cannot be among them. Later rows lose ties, and must
 * come in later operations.
 *
 * @param rough the BF16 dot products of the sketches of the queries and the rows
 * @param firstMatch the number of the first row
 * @param best FP64, at first zeros: for each query a count, and that many (score, row number)
 */
public record KeepBestStep(
    View rough,
    View queries,
    View queryNorms,
    View corpus,
    View corpusNorms,
    long firstMatch,
    Score score,
    double threshold,
    View best)
    implements Op.Compute {
  public long capacity() {
    return best.cols() / 2;
  }

  @Override
  public Kind kind() {
    return Kind.KEEP_BEST;
  }

  @Override
  public Lane lane() {
    return Lane.MATH;
  }

  @Override
  public List<View> reads() {
    return List.of(rough, queries, queryNorms, corpus, corpusNorms, best);
  }

  @Override
  public List<View> writes() {
    return List.of(best);
  }
}
