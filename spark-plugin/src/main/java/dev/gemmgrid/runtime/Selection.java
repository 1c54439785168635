package dev.gemmgrid.runtime;

import dev.gemmgrid.runtime.axis.Overlay;
import dev.gemmgrid.runtime.axis.Picks;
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
    Frame schema = matrix.schema();
    Overlay rows = takesRows ? picks.from(schema.rows(), "row") : Overlay.of(schema.rows());
    Overlay cols = takesRows ? Overlay.of(schema.cols()) : picks.from(schema.cols(), "column");
    Reference cells = Reference.to(matrix, rows.left(), cols.left(), Reference.ONLY);
    return Cellwise.picking(
        new Frame(rows.axis(), cols.axis(), schema.type(), schema.transposed(), null),
        schema.transposed() ? cells.transpose() : cells,
        options);
  }
}
