package dev.gemmgrid.kernel.map;

/** The loops over a block's cells for one function and type. */
public interface CellLoop {
  /** Of a block: the values of a small tree then stay in the nearest cache. */
  int MOST_CELLS = 1024;

  /** The arrays of {@link #run} have a multiple of this many cells, and it may write all. */
  int PADDING = 8;

  /** Applies the function to the first {@code count} cells. No argument is {@code to} itself. */
  void run(double[] a, double[] b, double[] c, double[] to, int count);

  /** Whether it can apply its function on this machine. */
  default boolean serves() {
    return true;
  }

  default void widen(float[] from, int first, double[] to, int at, int count) {
    for (int i = 0; i < count; i++) {
      to[at + i] = from[first + i];
    }
  }

  default void narrow(double[] from, int first, float[] to, int at, int count) {
    for (int i = 0; i < count; i++) {
      to[at + i] = (float) from[first + i];
    }
  }
}
