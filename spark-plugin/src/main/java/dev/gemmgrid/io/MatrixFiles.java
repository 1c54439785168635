package dev.gemmgrid.io;

import dev.gemmgrid.GemmGridException;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.SparkSession;

/** Reads and writes matrix files on any Hadoop file system. The extension chooses the format. */
public final class MatrixFiles {
  /** The keys that {@link #open} takes. */
  public static final Set<String> READ_OPTIONS =
      Set.of("header", "id-column", "columns", "delimiter", "decimal", "encoding");

  private MatrixFiles() {}

  /** Looks at the head of a file and works out the options not given. */
  public static MatrixInput open(SparkSession session, String path, Map<String, String> options) {
    throw new GemmGridException("Cannot read " + path + ": unknown format.");
  }

  /** Fails if {@link #write} would refuse the path, so that no work is spent first. */
  public static void checkOutput(SparkSession session, String path, boolean overwrite) {
    throw new GemmGridException("Cannot write " + path + ": unknown format.");
  }

  /** Writes the whole matrix or nothing. */
  public static void write(MatrixOutput matrix, String path, boolean overwrite) {
    checkOutput(matrix.session(), path, overwrite);
  }
}
