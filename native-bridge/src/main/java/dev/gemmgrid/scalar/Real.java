package dev.gemmgrid.scalar;

/** The types in which cells are computed. */
public enum Real {
  FLOAT,
  DOUBLE
}
