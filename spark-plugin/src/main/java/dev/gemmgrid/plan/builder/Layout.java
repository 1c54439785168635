package dev.gemmgrid.plan.builder;

import dev.gemmgrid.layout.Distribution;
import dev.gemmgrid.layout.Grid;
import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.plan.Plan;
import dev.gemmgrid.program.Indices;
import org.jspecify.annotations.Nullable;

/** A result on a plan's grid, in its strips and bands: one distribution an axis. */
public record Layout(Plan plan, Distribution rows, Distribution cols) {
  /**
   * 2-D block-cyclic.
   *
   * @param held who holds the result's rows of A, unless A is stored by its columns
   */
  public static Layout blockCyclic(long m, long n, Plan plan, @Nullable RowOwners held) {
    Grid grid = plan.grid();
    Indices rowOrder = Indices.range(0, m);
    if (held != null && grid.size() > 1) {
      // Rows are numbered so that a block's holder stands in the grid row that needs it.
      var shares = Distribution.following(held, plan.blockRows(), grid.size());
      rowOrder =
          new Distribution(grid.ranksByColumn().mapToObj(shares::of).toList())
              .interleaved(plan.blockRows());
    }
    return new Layout(
        plan,
        Distribution.blockCyclic(rowOrder, plan.blockRows(), grid.rows()),
        Distribution.blockCyclic(Indices.range(0, n), plan.blockCols(), grid.cols()));
  }

  /** In whole rows, which stay where the rows of A are held, if they are. */
  public static Layout byRows(long m, long n, Plan plan, @Nullable RowOwners held) {
    return new Layout(
        plan,
        held == null
            ? Distribution.spread(m, plan.blockRows(), plan.ranks())
            : Distribution.following(held, plan.blockRows(), plan.ranks()),
        Distribution.spread(n, n, 1));
  }

  public int strips() {
    return Math.toIntExact(plan.strips(rows.largest()));
  }

  public Indices rowsOf(int rank, int strip) {
    long most = rows.largest();
    return rows.of(plan.grid().rowOf(rank))
        .slice(plan.stripStart(most, strip), plan.stripStart(most, strip + 1L));
  }

  public int bands() {
    return cols.stretches(plan.bandSize());
  }

  public Indices colsOf(int rank, int band) {
    return cols.of(plan.grid().colOf(rank), band, plan.bandSize());
  }
}
