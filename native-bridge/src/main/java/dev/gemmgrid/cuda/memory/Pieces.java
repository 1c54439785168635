package dev.gemmgrid.cuda.memory;

import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/** Hands out the cells of one copy as threads come for them, so none waits for a slow one. */
final class Pieces {
  /** About a slab, so that threads fetch or clear different ones. */
  private static final long LONGEST_BYTES = 32 << 20;

  /** In bytes of the copy. */
  record Piece(long from, long to) {}

  private final long cells;
  private final int cellBytes;
  private final LongUnaryOperator lengthWhenLeft;
  private long taken;

  private Pieces(long cells, int cellBytes, LongUnaryOperator lengthWhenLeft) {
    this.cells = cells;
    this.cellBytes = cellBytes;
    this.lengthWhenLeft = lengthWhenLeft;
  }

  /** The same number for each thread. */
  static Pieces equal(long cells, int cellBytes, int threads) {
    long rounds = ceilDiv(cells * cellBytes, threads * LONGEST_BYTES);
    long length = ceilDiv(cells, Math.max(1, rounds) * threads);
    return new Pieces(cells, cellBytes, left -> length);
  }

  /** Whole chunks, and fewer of them towards the end, so that the threads finish together. */
  static Pieces shrinking(long cells, int cellBytes, int threads, int chunkBytes) {
    long chunk = Math.min(chunkBytes / cellBytes, ceilDiv(cells, threads));
    long longest = LONGEST_BYTES / cellBytes;
    return new Pieces(
        cells,
        cellBytes,
        left -> chunk * Math.max(1, Math.min(longest, left / (2L * threads)) / chunk));
  }

  /** Null if none is left. */
  synchronized @Nullable Piece take() {
    if (isEmpty()) {
      return null;
    }
    long first = taken;
    taken = Math.min(cells, first + lengthWhenLeft.applyAsLong(cells - first));
    return new Piece(first * cellBytes, taken * cellBytes);
  }

  synchronized boolean isEmpty() {
    return taken == cells;
  }

  private static long ceilDiv(long dividend, long divisor) {
    return (dividend + divisor - 1) / divisor;
  }
}
