package dev.gemmgrid.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.spark.sql.functions.col;

import dev.gemmgrid.format.common.ByteSink;
import dev.gemmgrid.format.common.FileFormat;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.SingleFile;
import dev.gemmgrid.format.common.StagingFolder;
import dev.gemmgrid.format.csv.CsvLabels;
import dev.gemmgrid.format.parquet.ParquetWriter;
import java.io.IOException;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;

/** Writes a search's {@code (query_id, match_id, score, rank)} as delimited text or Parquet. */
public final class MatchFiles {
  private MatchFiles() {}

  /** Fails if {@link #write} would refuse the path, so that no work is spent first. */
  public static void checkOutput(SparkSession session, String path, boolean overwrite) {
    Location target = Location.of(session, path);
    try {
      format(target, overwrite);
      new StagingFolder(target).close();
    } catch (IOException e) {
      throw target.cannotWrite(e);
    }
  }

  /** Writes all matches or nothing. Text is one file, in the order of query and rank. */
  public static void write(Dataset<Row> matches, String path, boolean overwrite) {
    Location target = Location.of(matches.sparkSession(), path);
    try {
      FileFormat format = format(target, overwrite);
      try (StagingFolder staging = new StagingFolder(target)) {
        Path whole =
            format == FileFormat.PARQUET
                ? ParquetWriter.write(matches, target, staging.folder())
                : writeText(
                    matches,
                    format == FileFormat.CSV ? ',' : '\t',
                    new SingleFile(target, staging.folder()));
        staging.publish(whole, overwrite);
      }
      target.refreshCaches(matches.sparkSession());
    } catch (IOException e) {
      throw target.cannotWrite(e);
    }
  }

  private static FileFormat format(Location target, boolean overwrite) throws IOException {
    FileFormat format = MatrixFiles.outputFormat(target, overwrite);
    if (format == FileFormat.MATRIX_MARKET || format == FileFormat.NPY) {
      throw new IOException(
          "matches are a table, which a %s file cannot hold. Use .csv, .tsv or .parquet."
              .formatted(format.title()));
    }
    return format;
  }

  private static Path writeText(Dataset<Row> matches, char delimiter, SingleFile file) {
    String header = String.join(String.valueOf(delimiter), matches.columns()) + "\n";
    return file.write(
        matches
            .orderBy(col("query_id"), col("rank"))
            .select(
                col("query_id").cast("string"),
                col("match_id").cast("string"),
                col("score"),
                col("rank")),
        new Line(delimiter, isText(matches, "query_id"), isText(matches, "match_id")),
        count -> header.getBytes(UTF_8));
  }

  private static boolean isText(Dataset<Row> matches, String column) {
    return CsvLabels.areText(matches.schema().apply(column).dataType());
  }

  private record Line(char delimiter, boolean guardQueries, boolean guardMatches)
      implements SingleFile.Encoder {
    @Override
    public void write(InternalRow row, ByteSink out) throws IOException {
      writeId(row.getUTF8String(0).toString(), guardQueries, out);
      writeId(row.getUTF8String(1).toString(), guardMatches, out);
      out.number(row.getDouble(2));
      out.symbol(delimiter);
      out.whole(row.getInt(3));
      out.symbol('\n');
    }

    private void writeId(String id, boolean guard, ByteSink out) throws IOException {
      out.text(CsvLabels.cell(guard ? CsvLabels.guard(id) : id));
      out.symbol(delimiter);
    }
  }
}
