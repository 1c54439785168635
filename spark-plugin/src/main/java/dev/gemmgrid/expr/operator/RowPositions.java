package dev.gemmgrid.expr.operator;

import dev.gemmgrid.config.Options;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.Primitive;
import dev.gemmgrid.expr.Reference;
import dev.gemmgrid.expr.Resolved;
import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.expr.axis.Overlay;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.source.LiteralSource;
import java.util.List;

/** One column with the place of each of a matrix's rows, from 0, in the order that users see. */
public record RowPositions() implements Primitive {
  public static Expression of(Expression matrix) {
    return Expression.of(new RowPositions(), matrix);
  }

  /** The same for the columns, as one row. */
  public static Expression ofColumns(Expression matrix) {
    return of(matrix.transpose()).transpose();
  }

  @Override
  public Resolved resolve(List<Expression> inputs, Options options) {
    Axis rows = Overlay.of(inputs.get(0).schema().rows()).withoutGaps().axis();
    Expression counting = LiteralSource.counting(options.session(), rows.size());
    Indices places = rows.present().stored().positionsAscending();
    return Cellwise.picking(
        MatrixSchema.of(rows, Axis.positions(1), ElementType.FP64),
        Reference.to(counting, places, Indices.of(0), Reference.ONLY),
        options);
  }
}
