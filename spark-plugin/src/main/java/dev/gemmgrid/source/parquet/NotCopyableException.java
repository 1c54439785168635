package dev.gemmgrid.source.parquet;

/** Leaves the rest of a file to Spark's reader. The reason is worded to follow "since". */
final class NotCopyableException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  NotCopyableException(String reason) {
    super(reason);
  }
}
