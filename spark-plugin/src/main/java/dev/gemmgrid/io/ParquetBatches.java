package dev.gemmgrid.io;

import dev.gemmgrid.GemmGridException;
import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.fs.Path;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Spark reads Parquet 4,096 rows at a time, which for wide rows is hundreds of MB a task. Batches
 * that fit a core's cache are much faster.
 */
public final class ParquetBatches {
  private static final String BATCH_ROWS = "spark.sql.parquet.columnarReaderBatchSize";
  private static final long DEFAULT_ROWS = 4096;
  private static final long BATCH_BYTES = 1 << 20;

  private ParquetBatches() {}

  /** A DataFrame's Catalyst rows, which are reused. A batch size that the user set is kept. */
  public static RDD<InternalRow> rowsOf(Dataset<Row> data) {
    SQLConf settings = data.sparkSession().sessionState().conf();
    long rows = settings.contains(BATCH_ROWS) ? DEFAULT_ROWS : batchRows(data);
    if (rows >= DEFAULT_ROWS) {
      return data.queryExecution().toRdd();
    }
    // Only the session's own settings reach the scan, which reads them while its RDD is built.
    settings.setConfString(BATCH_ROWS, Long.toString(rows));
    try {
      return data.queryExecution().toRdd();
    } finally {
      settings.unsetConf(BATCH_ROWS);
    }
  }

  private static long batchRows(Dataset<Row> data) {
    for (String file : data.inputFiles()) {
      if (file.endsWith(".parquet")) {
        try {
          String path = new Path(URI.create(file)).toString();
          long values = ParquetFooter.read(Location.of(data.sparkSession(), path)).valuesPerRow();
          return Math.max(1, BATCH_BYTES / (Double.BYTES * values));
        } catch (IOException | GemmGridException | IllegalArgumentException unreadable) {
          return DEFAULT_ROWS; // The scan will say what is wrong with the file.
        }
      }
    }
    return DEFAULT_ROWS;
  }
}
