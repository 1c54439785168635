package dev.gemmgrid.kernel.map;

import dev.gemmgrid.cuda.nvrtc.Kernel;
import dev.gemmgrid.cuda.nvrtc.KernelSource;

/**
 * How threads share out the cells of a tree's step; walk.cuh has the details.
 *
 * @param along whether a thread walks along a row, and not down some columns
 * @param width the neighbouring cells that a thread takes at once
 * @param shift a block has 2^shift threads side by side
 * @param span the places on a line that one block takes
 */
public record ThreadWalk(long rows, long cols, boolean along, int width, int shift, long span) {
  /** The cells that a thread loads before it computes any, as a rule. */
  static final int CELLS_AT_ONCE = 8;

  private static final int WIDEST = ceilLog2(Kernel.BLOCK_THREADS);

  /** So many threads side by side use all of the memory's sectors that they touch. */
  private static final int NARROWEST = 3;

  /** A warp side by side leaves seven more to share the rows, and few threads past the edge. */
  private static final int WARP = ceilLog2(Kernel.WARP_THREADS);

  /** A thread should take so many cells, to pay for finding its place and handing in its tally. */
  private static final int CELLS_A_THREAD = 64;

  /** A kernel counts the places of a span in 32 bits. */
  private static final long LONGEST_SPAN = 1 << 30;

  public static ThreadWalk along(long rows, long cols, int width) {
    int narrowest = Math.min(NARROWEST, ceilLog2(ceilDiv(cols, CELLS_AT_ONCE)));
    int shift = Math.max(narrowest, ceilLog2(ceilDiv(cols, CELLS_A_THREAD)));
    return new ThreadWalk(rows, cols, true, width, Math.min(WIDEST, shift), cols);
  }

  public static ThreadWalk down(long rows, long cols, int width) {
    int shift = Math.max(WARP, WIDEST - ceilLog2(ceilDiv(rows, CELLS_A_THREAD / width)));
    return new ThreadWalk(rows, cols, false, width, Math.min(shift, ceilLog2(cols / width)), rows);
  }

  /** Down whole columns, with one thread for each if {@code inOrder}, or else with many. */
  public static ThreadWalk downWhole(long rows, long cols, boolean inOrder) {
    return new ThreadWalk(
        rows, cols, false, 1, inOrder ? WIDEST : Math.min(NARROWEST, ceilLog2(cols)), rows);
  }

  /** Along rows or down columns, a cell at a time, with one line for each thread. */
  public static ThreadWalk lineEach(long rows, long cols, boolean along) {
    return new ThreadWalk(rows, cols, along, 1, along ? 0 : WIDEST, along ? cols : rows);
  }

  /** With its lines cut into about so many parts, or fewer if threads would have little to do. */
  public ThreadWalk inParts(long parts) {
    long step = along ? (long) width << shift : Kernel.BLOCK_THREADS >> shift;
    long least = step * CELLS_A_THREAD / width;
    long wanted = ceilDiv(ceilDiv(length(), Math.max(1, parts)), least) * least;
    return new ThreadWalk(rows, cols, along, width, shift, Math.min(LONGEST_SPAN, wanted));
  }

  /** Down aligned columns, twice as many were measured to hide more of the arithmetic. */
  int cellsAtOnce() {
    return !along && width > 1 ? 2 * CELLS_AT_ONCE : CELLS_AT_ONCE;
  }

  public long lines() {
    return along ? rows : cols;
  }

  public long tiles() {
    return ceilDiv(lines(), along ? Kernel.BLOCK_THREADS >> shift : (long) width << shift);
  }

  public long parts() {
    return ceilDiv(length(), span);
  }

  public long blocks() {
    return tiles() * parts();
  }

  /** The fields of the kernel's struct. */
  public long[] fields() {
    return new long[] {rows, cols, shift, tiles(), span};
  }

  public String macros() {
    return KernelSource.define("ALONG=" + along, "WIDTH=" + width);
  }

  private long length() {
    return along ? cols : rows;
  }

  private static long ceilDiv(long dividend, long divisor) {
    return 1 + (dividend - 1) / divisor;
  }

  private static int ceilLog2(long value) {
    return Long.SIZE - Long.numberOfLeadingZeros(value - 1);
  }
}
