package dev.gemmgrid.runtime;

import dev.gemmgrid.algorithm.Precision;
import dev.gemmgrid.algorithm.Ranking;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.axis.Axis;
import dev.gemmgrid.runtime.axis.Labels;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The best matches of some queries: a row for each, laid out as its {@link Ranking} says.
 *
 * @param pairing of the queries with the transposed corpus
 * @param subset the positions of the queries that are wanted; null for all
 */
record TopK(Pairing pairing, @Nullable Indices subset, Ranking ranking) implements Primitive {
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
        Frame.of(rows, Axis.positions(ranking.width()), ElementType.FP64),
        new Work.Searched(
            queries, pairing.right(), Precision.of(Primitive.commonType(inputs)), ranking),
        options,
        pairing.padding());
  }
}
