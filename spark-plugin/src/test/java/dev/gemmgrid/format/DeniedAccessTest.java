package dev.gemmgrid.format;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.GridMatrix;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.util.List;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A platform may give a task's credentials to Spark's own reader alone. */
class DeniedAccessTest extends FileTestBase {
  private static final String UNCHECKED = "test.denial.unchecked";

  /** The local file system, which in a task serves only Spark's scan. */
  public static final class Governed extends RawLocalFileSystem {
    @Override
    public FSDataInputStream open(Path path, int bufferSize) throws IOException {
      checkCaller(path);
      return super.open(path, bufferSize);
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
      checkCaller(path);
      return super.getFileStatus(path);
    }

    private void checkCaller(Path path) throws IOException {
      if (TaskContext.get() == null
          || StackWalker.getInstance()
              .walk(frames -> frames.anyMatch(f -> f.getClassName().contains("FileScanRDD")))) {
        return;
      }
      if (getConf().getBoolean(UNCHECKED, false)) {
        throw new SecurityException(path.toString());
      }
      throw new AccessDeniedException(path.toString());
    }
  }

  @ParameterizedTest
  @CsvSource({
    "AccessDeniedException, 'array(%dd) v'",
    "SecurityException, '%1$dL id, array(%1$dd) v'"
  })
  void sparksReaderTakesOver(String denial, String columns) throws IOException {
    parquet("m/a.parquet", "select " + columns.formatted(1));
    parquet("m/b.parquet", "select " + columns.formatted(2));
    SparkSession session = SPARK.newSession();
    session.conf().set("fs.file.impl", Governed.class.getName());
    session.conf().set("fs.file.impl.disable.cache", true);
    session.conf().set(UNCHECKED, denial.equals("SecurityException"));
    GridMatrix fromPath = GridMatrix.read(session, path("m"));
    assertArrayEquals(new double[][] {{1}, {2}}, fromPath.toLocal());
    GridMatrix fromFrame =
        GridMatrix.fromRows(session.read().schema("v array<double>").parquet(path("m")), "v");
    assertArrayEquals(new double[][] {{5}}, fromFrame.transpose().multiply(fromFrame).toLocal());
    for (GridMatrix matrix : List.of(fromPath, fromFrame)) {
      String how = matrix.explainString();
      assertTrue(
          how.contains("Spark's reader, since direct access to a file failed (" + denial), how);
    }
  }
}
