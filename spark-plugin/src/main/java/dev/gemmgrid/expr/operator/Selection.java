package dev.gemmgrid.expr.operator;

import dev.gemmgrid.config.Options;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.Primitive;
import dev.gemmgrid.expr.Reference;
import dev.gemmgrid.expr.Resolved;
import dev.gemmgrid.expr.axis.Overlay;
import dev.gemmgrid.expr.axis.Picks;
import java.util.List;

/**
 * Some rows or some columns. Whoever reads it picks them from its input, so it is seldom stored.
 */
public record Selection(boolean takesRows, Picks picks) implements Primitive {
  public static Expression ofRows(Expression matrix, Picks picks) {
    return Expression.of(new Selection(true, picks), matrix);
  }

  public static Expression ofColumns(Expression matrix, Picks picks) {
    return Expression.of(new Selection(false, picks), matrix);
  }

  @Override
  public String title() {
    return "A selection";
  }

  @Override
  public Resolved resolve(List<Expression> inputs, Options options) {
    Expression matrix = inputs.get(0);
    MatrixSchema schema = matrix.schema();
    Overlay rows = takesRows ? picks.from(schema.rows(), "row") : Overlay.of(schema.rows());
    Overlay cols = takesRows ? Overlay.of(schema.cols()) : picks.from(schema.cols(), "column");
    Reference cells = Reference.to(matrix, rows.left(), cols.left(), Reference.ONLY);
    return Cellwise.picking(
        new MatrixSchema(rows.axis(), cols.axis(), schema.type(), schema.transposed(), null),
        schema.transposed() ? cells.transpose() : cells,
        options);
  }
}
