package dev.gemmgrid.linalg;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.row_number;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.cluster.RankStage;
import dev.gemmgrid.exec.Actions;
import dev.gemmgrid.exec.FinishedJob;
import dev.gemmgrid.exec.Resolver;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.expr.axis.Ids;
import dev.gemmgrid.expr.operator.Pairing;
import dev.gemmgrid.expr.operator.TopK;
import dev.gemmgrid.plan.Ranking;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Score;
import dev.gemmgrid.sink.Output;
import dev.gemmgrid.spark.JobNames;
import dev.gemmgrid.store.Store;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.expressions.Window;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Answers a search. The devices keep a fixed number of matches a query, and know nothing of
 * exclusions. A query for which that was too few is searched again, with more room.
 */
final class SearchPasses {
  /** In place of k: every match within the threshold. */
  static final int ALL = 0;

  /** The first pass's room for matches beyond k. */
  private static final int SPARE = 32;

  private static final int GROWTH = 16;

  private final SearchSpec spec;
  private final int k;
  private final Expression corpus;
  private final Pairing pairing;
  private final Ids corpusIds;
  private final @Nullable Indices selves;
  private final @Nullable Dataset<Row> excluded;
  private final List<Store> stores = new ArrayList<>();
  private final FinishedJob firstRun;
  private final Dataset<Row> matches;

  SearchPasses(SearchSpec spec, int k) {
    this.spec = spec;
    this.k = k;
    corpus = Objects.requireNonNullElse(spec.corpus(), spec.queries());
    Resolver.resolve(List.of(spec.queries(), corpus), List.of("the queries", "the corpus"));
    pairing = pair(spec, corpus);
    corpusIds = pairing.cols().labels().collect();
    excluded = spec.excluded().stream().map(this::checked).reduce(Dataset::union).orElse(null);
    selves = spec.corpus() == null ? pairing.right().across().positionsAscending() : null;
    long capacity =
        (long) k + (selves == null ? 0 : 1) + (k == ALL || excluded != null ? SPARE : 0);
    Pass pass = new Pass(null, capacity);
    firstRun = Actions.run(pass.best);
    Dataset<Row> found = pass.matches();
    while (!pass.unfinished.isEmpty()) {
      pass =
          new Pass(
              Indices.of(pass.unfinished.stream().asLongStream().toArray()),
              pass.capacity * (long) GROWTH);
      found = found.union(pass.matches());
    }
    matches = finish(found);
  }

  Dataset<Row> matches() {
    return matches;
  }

  FinishedJob firstRun() {
    return firstRun;
  }

  /** Whether too few executors are left for Spark to compute a lost part of the matches again. */
  boolean isStranded() {
    return stores.stream().map(Store::handles).anyMatch(RankStage::isStranded);
  }

  private static Pairing pair(SearchSpec spec, Expression corpus) {
    Pairing pairing;
    try {
      pairing = Pairing.of(spec.queries(), corpus.transpose(), spec.options().allowsUnmatched());
    } catch (GemmGridException e) {
      throw new GemmGridException(
          "The columns of the queries (%s) and of the corpus (%s) do not match. %s"
              .formatted(
                  Actions.schema(spec.queries()).shape(),
                  Actions.schema(corpus).shape(),
                  e.getMessage()),
          e);
    }
    if (pairing.left().across().isEmpty() && !pairing.left().down().isEmpty()) {
      throw new GemmGridException("Rows without any column cannot be searched.");
    }
    return pairing;
  }

  /** Spark would cast ids of another type, and so fail or exclude nothing. */
  private Dataset<Row> checked(Dataset<Row> pairs) {
    List<Axis> axes = List.of(pairing.rows(), pairing.cols());
    for (int side = 0; side < axes.size(); side++) {
      DataType given = pairs.schema().fields()[side].dataType();
      DataType wanted = axes.get(side).labels().type();
      if (!Ids.areComparable(given, wanted)) {
        throw new GemmGridException(
            "The excluded pairs have %s ids of type %s, but those of the %s are %s. Cast them to that type."
                .formatted(
                    side == 0 ? "query" : "match",
                    given.simpleString(),
                    side == 0 ? "queries" : "corpus",
                    wanted.simpleString()));
      }
    }
    return pairs;
  }

  private Dataset<Row> finish(Dataset<Row> found) {
    Dataset<Row> kept = found;
    if (excluded != null) {
      kept = joinExcluded(found, "left_anti");
      if (k != ALL) {
        Column rank = row_number().over(Window.partitionBy("position").orderBy("rank"));
        kept = kept.withColumn("rank", rank).where(col("rank").leq(k));
      }
    }
    return k == ALL ? kept.drop("rank", "position") : kept.drop("position");
  }

  private Dataset<Row> joinExcluded(Dataset<Row> found, String how) {
    Dataset<Row> pairs = Objects.requireNonNull(excluded).toDF("a", "b");
    Column same = col("query_id").equalTo(col("a")).and(col("match_id").equalTo(col("b")));
    // A pair within one matrix is listed once, so either order names it.
    Dataset<Row> all = k == ALL && selves != null ? pairs.union(pairs.select("b", "a")) : pairs;
    return found.join(all, same, how);
  }

  /** One job on the devices. */
  private final class Pass {
    final int capacity;
    final Expression best;
    final BitSet unfinished = new BitSet();
    private final Indices positions;
    private final Output output;

    Pass(@Nullable Indices subset, long room) {
      long wanted = Math.max(1, Math.min(room, corpusIds.size()));
      if (wanted >= Store.MAX_COLS / 2) {
        throw new GemmGridException(
            "A query cannot have " + wanted + " matches. Lower k, or tighten the threshold.");
      }
      capacity = (int) wanted;
      Double given = spec.threshold();
      double threshold =
          given == null ? Double.NEGATIVE_INFINITY : spec.score() == Score.L2 ? -given : given;
      var ranking = new Ranking(spec.score(), threshold, capacity);
      best =
          new Expression(
              new TopK(pairing, subset, ranking), List.of(spec.queries(), corpus), spec.options());
      positions = subset != null ? subset : Indices.range(0, pairing.left().down().size());
      output = new Output(best, /* keepsSlabs= */ true);
      stores.add(Actions.slabs(best).store());
      if (capacity < corpusIds.size() && (k == ALL || excluded != null)) {
        Dataset<Long> lacking = unfinished().as(Encoders.LONG());
        JobNames.during(
                output.session().sparkContext(), "find full queries", lacking::collectAsList)
            .forEach(position -> unfinished.set(Math.toIntExact(position)));
      }
    }

    Dataset<Row> matches() {
      int most = k == ALL || excluded != null ? Integer.MAX_VALUE : k;
      var rows =
          new MatchRows(
              corpusIds,
              positions,
              selves,
              k == ALL,
              spec.score() == Score.L2,
              most,
              (BitSet) unfinished.clone());
      return output.expanded(rows.schema(pairing.rows().labels().type()), rows);
    }

    /** The positions of the queries that have used all their room and may lack a match. */
    private Dataset<Row> unfinished() {
      Indices all = positions;
      int room = capacity;
      Dataset<Row> full =
          output.expanded(
              new StructType().add("position", DataTypes.LongType, false),
              (row, id, values) ->
                  values.getDouble(0) < room
                      ? List.of()
                      : List.<InternalRow>of(new GenericInternalRow(new Object[] {all.get(row)})));
      if (k == ALL) {
        return full;
      }
      Dataset<Row> enough =
          joinExcluded(matches(), "left_anti")
              .groupBy("position")
              .count()
              .where(col("count").geq(k));
      return full.join(enough, "position", "left_anti");
    }
  }
}
