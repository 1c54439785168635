package dev.gemmgrid.format.parquet;

import java.io.IOException;
import java.net.URI;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.HadoopReadOptions;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.util.HadoopInputFile;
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

  /** With its levels and null flags, a value takes about 24 bytes of a batch. */
  private static final long BATCH_VALUES = 32 << 10;

  private ParquetBatches() {}

  /** Builds an RDD over a DataFrame's scans. A batch size that the user set is kept. */
  public static RDD<InternalRow> fitted(Dataset<Row> data, Supplier<RDD<InternalRow>> build) {
    SQLConf settings = data.sparkSession().sessionState().conf();
    long rows = settings.contains(BATCH_ROWS) ? DEFAULT_ROWS : batchRows(data);
    if (rows >= DEFAULT_ROWS) {
      return build.get();
    }
    // Only the session's own settings reach the scan, which reads them while its RDD is built.
    settings.setConfString(BATCH_ROWS, Long.toString(rows));
    try {
      return build.get();
    } finally {
      settings.unsetConf(BATCH_ROWS);
    }
  }

  private static long batchRows(Dataset<Row> data) {
    for (String file : data.inputFiles()) {
      if (file.endsWith(".parquet")) {
        try {
          Configuration settings = data.sparkSession().sessionState().newHadoopConf();
          return Math.max(1, BATCH_VALUES / valuesPerRow(new Path(URI.create(file)), settings));
        } catch (IOException | RuntimeException unreadable) {
          return DEFAULT_ROWS; // The scan will say what is wrong with the file.
        }
      }
    }
    return DEFAULT_ROWS;
  }

  private static long valuesPerRow(Path file, Configuration settings) throws IOException {
    try (var reader =
        ParquetFileReader.open(
            HadoopInputFile.fromPath(file, settings),
            HadoopReadOptions.builder(settings, file).build())) {
      long values =
          reader.getRowGroups().stream()
              .flatMap(group -> group.getColumns().stream())
              .mapToLong(ColumnChunkMetaData::getValueCount)
              .sum();
      return Math.max(1, values / Math.max(1, reader.getRecordCount()));
    }
  }
}
