package dev.gemmgrid;

/** Whether a matrix is prepared row by row or column by column. */
public enum Direction {
  /** Each row by its own mean or length. */
  EACH_ROW,
  /** Each column by its own mean or length. */
  EACH_COLUMN
}
