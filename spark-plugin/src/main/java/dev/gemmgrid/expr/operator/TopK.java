package dev.gemmgrid.expr.operator;

import dev.gemmgrid.config.Options;
import dev.gemmgrid.expr.DeviceWork;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.Primitive;
import dev.gemmgrid.expr.Reference;
import dev.gemmgrid.expr.Resolved;
import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.expr.axis.Labels;
import dev.gemmgrid.plan.Precision;
import dev.gemmgrid.plan.Ranking;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The best matches of some queries: a row for each, laid out as its {@link Ranking} says.
 *
 * @param pairing of the queries with the transposed corpus
 * @param subset the positions of the queries that are wanted; null for all
 */
public record TopK(Pairing pairing, @Nullable Indices subset, Ranking ranking)
    implements Primitive {
  @Override
  public Resolved resolve(List<Expression> inputs, Options options) {
    Reference all = pairing.left();
    Labels ids = pairing.rows().labels();
    Axis rows = Axis.of(subset == null ? ids : ids.collect().select(subset), Axis.Kind.IDS);
    Reference queries =
        Reference.to(
            inputs.get(0),
            subset == null ? all.down() : all.down().select(subset),
            all.across(),
            "the queries");
    return new Resolved(
        MatrixSchema.of(rows, Axis.positions(ranking.width()), ElementType.FP64),
        new DeviceWork.Searched(
            queries, pairing.right(), Precision.of(Primitive.commonType(inputs)), ranking),
        options,
        pairing.padding());
  }
}
