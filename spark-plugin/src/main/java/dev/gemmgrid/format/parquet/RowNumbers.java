package dev.gemmgrid.format.parquet;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.udf;

import dev.gemmgrid.format.common.InputFile;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;

/**
 * Numbers the rows of a folder of Parquet files by file name, since Spark deals files to partitions
 * by their size. The numbers are a plain expression over the scan, so its pages can be copied.
 */
final class RowNumbers {
  private RowNumbers() {}

  static Column of(List<InputFile> files, List<Long> rowCounts) {
    Map<Path, Long> firstRows = new HashMap<>();
    long first = 0;
    for (int index = 0; index < files.size(); index++) {
      firstRows.put(files.get(index).path(), first);
      first += rowCounts.get(index);
    }
    Map<String, Long> seen = new ConcurrentHashMap<>();
    UDF1<String, Long> firstRow =
        file ->
            seen.computeIfAbsent(
                file, uri -> Objects.requireNonNull(firstRows.get(new Path(URI.create(uri)))));
    return udf(firstRow, DataTypes.LongType)
        .apply(col("_metadata.file_path"))
        .plus(col("_metadata.row_index"));
  }
}
