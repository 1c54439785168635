package dev.gemmgrid.runtime.parquet;

import dev.gemmgrid.io.ParquetBatches;
import dev.gemmgrid.program.ElementType;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.ArrayType;

/** Chooses the fastest way to the rows of a query. */
public final class QueryRows {
  private final Dataset<Row> query;
  private final ElementType type;

  /** The query has values of {@code type}, and then perhaps an id. */
  public QueryRows(Dataset<Row> query, ElementType type) {
    this.query = query;
    this.type = type;
  }

  /** The rows are reused, and where the values are an array, any may be a {@link FlatRow}. */
  public RDD<InternalRow> open() {
    boolean array = query.schema().fields()[0].dataType() instanceof ArrayType;
    PlainScan plan = array ? PlainScan.of(query.queryExecution().executedPlan()) : null;
    return ParquetBatches.fitted(
        query,
        () ->
            plan != null && plan.hasBatches()
                ? BatchRows.of(plan, type)
                : query.queryExecution().toRdd());
  }
}
