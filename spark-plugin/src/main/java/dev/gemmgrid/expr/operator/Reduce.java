package dev.gemmgrid.expr.operator;

import dev.gemmgrid.config.Options;
import dev.gemmgrid.expr.DeviceWork;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.Primitive;
import dev.gemmgrid.expr.Resolved;
import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.expr.axis.Picks;
import dev.gemmgrid.plan.Reduction;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.scalar.Tally;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The tallies of each row or each column, in doubles: for rows, a column for each field, and for
 * columns a row. Its inputs are the outputs that the tally takes.
 */
public record Reduce(Tally tally, boolean eachRow) implements Primitive {
  /** The fields of the tallies, each as one column or one row. */
  public static List<Expression> fields(Tally tally, boolean eachRow, Expression... inputs) {
    Expression tallies = Expression.of(new Reduce(tally, eachRow), inputs);
    return IntStream.range(0, tally.fields(inputs.length))
        .mapToObj(
            field -> Expression.of(new Selection(!eachRow, Picks.range(field, field + 1)), tallies))
        .toList();
  }

  @Override
  public Resolved resolve(List<Expression> inputs, Options options) {
    var cells = Broadcasting.of(inputs, options, /* keepsZeros= */ tally == Tally.SUM);
    MatrixSchema whole = cells.schema(ElementType.FP64);
    Axis fields = Axis.positions(tally.fields(inputs.size()));
    var reduction = new Reduction(tally, eachRow != cells.transposed());
    return new Resolved(
        eachRow ? whole.withAxes(whole.rows(), fields) : whole.withAxes(fields, whole.cols()),
        new DeviceWork.Tallied(
            reduction, cells.references(), whole.storedRows(), whole.storedCols(), 0),
        options,
        List.of());
  }
}
