package dev.gemmgrid.source.parquet;

/** How much of a partition's values may be kept in memory, before slabs would serve better. */
final class Allowance {
  /** PyArrow starts each column chunk with a dictionary, and the pages that use it are decoded. */
  private static final long LEAST_BYTES = 4 << 20;

  /** They end up in one block. */
  private static final long MOST_BYTES = 64 << 20;

  private static final int ONE_IN = 4;

  private long allowed = LEAST_BYTES;
  private long kept;

  void addValues(long bytes) {
    allowed = Math.min(MOST_BYTES, allowed + bytes / ONE_IN);
  }

  /** Throws {@link NotCopyableException} if they are too many. */
  void keep(long bytes) {
    kept += bytes;
    if (kept > allowed) {
      throw new NotCopyableException("too many pages must be decoded");
    }
  }
}
