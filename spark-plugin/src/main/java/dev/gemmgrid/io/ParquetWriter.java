package dev.gemmgrid.io;

import static org.apache.spark.sql.functions.col;

import java.io.IOException;
import java.util.List;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.MetadataBuilder;

/** Writes a folder of Parquet files with the columns {@code id} and {@code values}. */
final class ParquetWriter {
  private ParquetWriter() {}

  static Path write(MatrixOutput matrix, Location target, Path staging) throws IOException {
    MetadataBuilder metadata = new MetadataBuilder();
    List<String> labels = matrix.columnLabels();
    if (labels != null) {
      metadata.putStringArray(TableColumns.LABELS, labels.toArray(String[]::new));
    }
    Dataset<Row> rows =
        matrix
            .rows()
            .select(col(DenseRow.ID), col(DenseRow.VALUES).as(DenseRow.VALUES, metadata.build()));
    return write(rows, target, staging);
  }

  /** Writes any table, and returns its folder. */
  static Path write(Dataset<Row> rows, Location target, Path staging) throws IOException {
    Path folder = new Path(staging, "data");
    try {
      // Products seldom repeat a number, so a dictionary would only cost time.
      rows.write().option("parquet.enable.dictionary", false).parquet(folder.toString());
    } catch (Exception e) { // Spark throws checked exceptions that it does not declare.
      if (ExceptionUtils.getRootCause(e) instanceof IOException cause) {
        throw new IOException(cause.getMessage(), e);
      }
      throw e;
    }
    FileSystem files = target.fileSystem();
    for (FileStatus checksum : files.listStatus(folder, path -> path.getName().endsWith(".crc"))) {
      files.delete(checksum.getPath(), false);
    }
    return folder;
  }
}
