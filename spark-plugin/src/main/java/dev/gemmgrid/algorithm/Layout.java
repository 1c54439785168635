package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Indices;

/** A matrix on a grid: one distribution an axis. */
record Layout(Grid grid, Distribution rows, Distribution cols) {
  /** The result's 2-D block-cyclic layout. */
  static Layout blockCyclic(Product product, Plan plan) {
    Grid grid = plan.grid();
    Indices rowOrder = Indices.range(0, product.m());
    if (!product.a().transposed() && grid.size() > 1) {
      // Rows are numbered so that a block's holder stands in the grid row that needs it.
      var held = Distribution.following(product.a().holders(), plan.blockRows(), grid.size());
      rowOrder =
          new Distribution(grid.ranksByColumn().mapToObj(held::of).toList())
              .interleaved(plan.blockRows());
    }
    return new Layout(
        grid,
        Distribution.blockCyclic(rowOrder, plan.blockRows(), grid.rows()),
        Distribution.blockCyclic(Indices.range(0, product.n()), plan.blockCols(), grid.cols()));
  }

  /** The result in whole rows, which stay where the rows of A are. */
  static Layout byRows(Product product, Plan plan) {
    int ranks = plan.ranks();
    return new Layout(
        new Grid(ranks, 1),
        product.a().transposed()
            ? Distribution.spread(product.m(), plan.blockRows(), ranks)
            : Distribution.following(product.a().holders(), plan.blockRows(), ranks),
        Distribution.spread(product.n(), product.n(), 1));
  }

  int strips(long stripSize) {
    return rows.stretches(stripSize);
  }

  Indices rowsOf(int rank, int strip, long stripSize) {
    return rows.of(grid.rowOf(rank), strip, stripSize);
  }

  Indices colsOf(int rank) {
    return cols.of(grid.colOf(rank));
  }
}
