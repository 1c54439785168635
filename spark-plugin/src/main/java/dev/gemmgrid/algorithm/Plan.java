package dev.gemmgrid.algorithm;

import java.io.Serializable;

/**
 * Every choice that shapes the programs of an operation.
 *
 * @param grid of one column, except in SUMMA
 * @param blockRows the rows of C that are dealt to a rank at a time
 * @param blockCols the same for columns
 * @param stripSize the rows of C that a rank works on at a time
 * @param bandSize the columns of C that one GEMM covers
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
    long bandSize,
    long panelSize,
    int lookahead,
    boolean keepsB,
    Shortcut shortcut)
    implements Serializable {

  /** Work that is left out. */
  public enum Shortcut {
    NONE,
    /** GEMMs of a tile of zeros with a finite one. */
    ZERO_TILES,
    /** The tiles below the diagonal of a symmetric result. */
    TRIANGLE
  }

  public int ranks() {
    return grid.size();
  }
}
