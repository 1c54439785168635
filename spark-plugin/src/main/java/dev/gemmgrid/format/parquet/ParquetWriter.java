package dev.gemmgrid.format.parquet;

import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.MatrixOutput;
import java.io.IOException;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Writes a folder of Parquet files with the columns {@code id} and {@code values}. */
public final class ParquetWriter {
  private ParquetWriter() {}

  public static Path write(MatrixOutput matrix, Location target, Path staging) throws IOException {
    return write(matrix.rows(), target, staging);
  }

  /** Writes any table, and returns its folder. */
  public static Path write(Dataset<Row> rows, Location target, Path staging) throws IOException {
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
