package dev.gemmgrid.cuda.nvrtc;

/** A matrix cut into one tile a block, with 2^shift threads along each row of a tile. */
public record Tiling(long rows, long cols, int shift) {
  /** A thread takes this many neighbouring cells from each of this many rows. */
  static final int PACK = 4;

  private static final int LARGEST_SHIFT = Integer.numberOfTrailingZeros(Kernel.BLOCK_THREADS);

  /** Tiles as wide as the matrix allows, so that few threads lie outside a narrow one. */
  public static Tiling wide(long rows, long cols) {
    int shift = Long.SIZE - Long.numberOfLeadingZeros(piecesOf(cols, PACK) - 1);
    return new Tiling(rows, cols, Math.min(LARGEST_SHIFT, shift));
  }

  public static Tiling square(long rows, long cols) {
    return new Tiling(rows, cols, LARGEST_SHIFT / 2);
  }

  public long tilesAcross() {
    return piecesOf(cols, PACK << shift);
  }

  public long tiles() {
    return tilesAcross() * piecesOf(rows, PACK * (Kernel.BLOCK_THREADS >> shift));
  }

  private static long piecesOf(long size, int piece) {
    return (size + piece - 1) / piece;
  }
}
