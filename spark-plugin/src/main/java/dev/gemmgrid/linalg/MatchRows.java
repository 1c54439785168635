package dev.gemmgrid.linalg;

import dev.gemmgrid.expr.axis.Ids;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.sink.Unpacker;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Turns the rows of a {@link SearchNode} into one row a match, best first.
 *
 * @param positions of each of its rows among all queries
 * @param selves within one matrix, each query's own number in the corpus
 * @param onlyLater whether to leave out the matches before a query's own number too
 * @param most how many matches of a query to give
 * @param redone the positions of the queries that a later pass answers
 */
record MatchRows(
    Ids corpusIds,
    Indices positions,
    @Nullable Indices selves,
    boolean onlyLater,
    boolean negated,
    int most,
    BitSet redone)
    implements Unpacker.Expansion {

  StructType schema(DataType queryType) {
    return new StructType()
        .add("query_id", queryType, false)
        .add("match_id", corpusIds.type(), false)
        .add("score", DataTypes.DoubleType, false)
        .add("rank", DataTypes.IntegerType, false)
        .add("position", DataTypes.LongType, false);
  }

  @Override
  public List<InternalRow> expand(long row, Object id, ArrayData best) {
    long position = positions.get(row);
    List<InternalRow> matches = new ArrayList<>();
    if (position <= Integer.MAX_VALUE && redone.get((int) position)) {
      return matches;
    }
    long self = selves == null ? -1 : selves.get(position);
    // Adding zero makes -0.0 equal to 0.0.
    Comparator<Integer> bestFirst =
        Comparator.comparingDouble((Integer at) -> 0.0 - best.getDouble(at))
            .thenComparingDouble(at -> best.getDouble(at + 1));
    for (int at :
        IntStream.range(0, (int) best.getDouble(0))
            .mapToObj(entry -> 1 + 2 * entry)
            .sorted(bestFirst)
            .toList()) {
      long match = (long) best.getDouble(at + 1);
      if (matches.size() < most && (onlyLater ? match > self : match != self)) {
        double score = negated ? 0.0 - best.getDouble(at) : best.getDouble(at) + 0.0;
        matches.add(
            new GenericInternalRow(
                new Object[] {id, corpusIds.get(match), score, matches.size() + 1, position}));
      }
    }
    return matches;
  }
}
