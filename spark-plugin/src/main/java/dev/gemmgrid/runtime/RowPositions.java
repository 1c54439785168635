package dev.gemmgrid.runtime;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.axis.Axis;
import dev.gemmgrid.runtime.axis.Overlay;
import java.util.List;

/** One column with the place of each of a matrix's rows, from 0, in the order that users see. */
record RowPositions() implements Primitive {
  static Expression of(Expression matrix) {
    return Expression.of(new RowPositions(), matrix);
  }

  /** The same for the columns, as one row. */
  static Expression ofColumns(Expression matrix) {
    return of(matrix.transpose()).transpose();
  }

  @Override
  public Resolved resolve(List<Expression> inputs, Options options) {
    Axis rows = Overlay.of(inputs.get(0).schema().rows()).withoutGaps().axis();
    Expression counting = LiteralSource.counting(options.session(), rows.size());
    Indices places = rows.present().stored().positionsAscending();
    return Cellwise.picking(
        Frame.of(rows, Axis.positions(1), ElementType.FP64),
        Reference.to(counting, places, Indices.of(0), Reference.ONLY),
        options);
  }
}
