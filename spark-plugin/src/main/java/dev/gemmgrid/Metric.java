package dev.gemmgrid;

/** How a search compares two rows. */
public enum Metric {
  /** The dot product; higher is better. */
  DOT,
  /** The cosine of their angle, or 0 if either is zero; higher is better. */
  COSINE,
  /** The Euclidean distance, not squared; lower is better. */
  L2
}
