package dev.gemmgrid.program;

/** An in-order queue of operations: one thread and, on a GPU, one stream. */
public enum Lane {
  UPLOAD,
  NETWORK,
  MATH,
  DOWNLOAD
}
