package dev.gemmgrid.cpu;

/** A function applied to the first {@code count} cells of arrays, none of which is {@code to}. */
interface CellLoop {
  void run(double[] a, double[] b, double[] c, double[] to, int count);
}
