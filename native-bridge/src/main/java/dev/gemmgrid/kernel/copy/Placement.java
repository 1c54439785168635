package dev.gemmgrid.kernel.copy;

import dev.gemmgrid.program.Indices;

/** Where a copy puts the cell (i, j) of its rows and columns. */
public sealed interface Placement {
  /** At (i, j). */
  record Straight() implements Placement {}

  /** At (j, i). */
  record Transposed() implements Placement {}

  /** Added to (i, j) of an FP32 or FP64 target. */
  record Add() implements Placement {}

  /** At (i, cols[j]), or nowhere for {@link Indices#NONE}. Other columns stay as they are. */
  record IntoColumns(Indices cols) implements Placement {}
}
