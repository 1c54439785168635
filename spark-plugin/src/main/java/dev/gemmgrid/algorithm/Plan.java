package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Program;
import java.io.Serializable;

/**
 * Every choice that shapes the programs of a product.
 *
 * @param grid of one column, except in SUMMA
 * @param blockRows the rows of C that are dealt to a rank at a time
 * @param blockCols the same for columns
 * @param stripSize the rows of C that a rank works on at a time
 * @param panelSize the length of the inner axis that one GEMM covers
 * @param lookahead how many steps loads may run ahead of the math; 0 overlaps nothing
 * @param keepsB whether a rank's tiles of B stay on its device from one strip to the next
 */
public record Plan(
    Algorithm algorithm,
    Grid grid,
    long blockRows,
    long blockCols,
    long stripSize,
    long panelSize,
    int lookahead,
    boolean keepsB)
    implements Serializable {

  public int ranks() {
    return grid.size();
  }

  public Program program(Product product, int rank) {
    StripLoop loop =
        switch (algorithm) {
          case BROADCAST -> new Broadcast(product, this, rank);
          case ALL_GATHER -> new AllGather(product, this, rank);
          case SUMMA -> new Summa(product, this, rank);
          case REDUCE_SCATTER, ALL_REDUCE -> new SplitInner(product, this, rank);
        };
    return loop.record();
  }
}
