package dev.gemmgrid.linalg;

import dev.gemmgrid.config.Options;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.program.Score;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/**
 * What a search looks for.
 *
 * @param corpus null to search within the queries
 * @param excluded tables of pairs as {@code (query_id, match_id)}
 */
record SearchSpec(
    Expression queries,
    @Nullable Expression corpus,
    Score score,
    @Nullable Double threshold,
    List<Dataset<Row>> excluded,
    Options options) {}
