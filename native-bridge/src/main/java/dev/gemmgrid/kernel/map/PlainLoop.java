package dev.gemmgrid.kernel.map;

import dev.gemmgrid.scalar.ScalarFunction;

/** Any function, by its Java form, which the JIT compiler inlines. */
final class PlainLoop implements CellLoop {
  private final ScalarFunction.Form form;
  private final boolean rounds;

  PlainLoop(ScalarFunction function, boolean rounds) {
    this.form = function.java();
    this.rounds = rounds;
  }

  @Override
  public void run(double[] a, double[] b, double[] c, double[] to, int count) {
    ScalarFunction.Form function = form;
    if (rounds) {
      for (int i = 0; i < count; i++) {
        to[i] = (float) function.apply(a[i], b[i], c[i]);
      }
    } else {
      for (int i = 0; i < count; i++) {
        to[i] = function.apply(a[i], b[i], c[i]);
      }
    }
  }
}
