package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.algorithm.Ranking;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.axis.Axis;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The best matches of some queries: a row for each, laid out as its {@link Ranking} says. */
final class SearchNode extends OperationNode {
  final Ranking ranking;
  final Reference queries;
  final Reference corpus;
  private final Axis rows;

  /** For the queries at these positions of a pairing with the transposed corpus, or for all. */
  SearchNode(Pairing pairing, @Nullable Indices subset, Ranking ranking, Options options) {
    super(List.of(pairing.left().expression(), pairing.right().expression()), options);
    Reference all = pairing.left();
    Axis axis = pairing.rows();
    this.ranking = ranking;
    this.queries =
        new Reference(
            all.expression(),
            subset == null ? all.down() : all.down().select(subset),
            all.across(),
            "the queries");
    this.corpus = pairing.right();
    this.rows =
        Axis.of(
            subset == null ? axis.labels() : axis.labels().collect().select(subset), Axis.Kind.IDS);
  }

  @Override
  Frame match(ElementType resultType) {
    return resultFrame(rows, Axis.positions(ranking.width()), ElementType.FP64);
  }

  @Override
  Node withOption(String key, String value) {
    throw new GemmGridException("Set the options of a search on the search.");
  }
}
