package dev.gemmgrid.format;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.format.common.MatrixInput;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A file that changes between its header and its rows. */
class ChangedFileTest extends FileTestBase {
  private static final String CHANGED =
      " has changed since a matrix was opened on it. Open the matrix again.";

  /** The local file system, on which someone rewrites each file just as a task opens it. */
  public static final class Restless extends RawLocalFileSystem {
    @Override
    public FSDataInputStream open(Path path, int bufferSize) throws IOException {
      if (TaskContext.get() != null) {
        setTimes(path, getFileStatus(path).getModificationTime() + 1000, -1);
      }
      return super.open(path, bufferSize);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"m.csv", "m.csv.gz", "m.npy", "m.mtx", "m.parquet"})
  void afterItWasDescribed(String name) throws IOException {
    write(name, 1);
    GridMatrix matrix = GridMatrix.read(SPARK, path(name));
    matrix.explainString();
    write(name, 2);
    assertEquals(name + CHANGED, errorOf(matrix::toLocal));
    assertEquals(2, GridMatrix.read(SPARK, path(name)).toLocal()[0][0]);
  }

  @ParameterizedTest
  @CsvSource({"m.csv, true", "m.npy, true", "m.mtx, true", "m.parquet, true", "m.parquet, false"})
  void whileATaskReadsIt(String name, boolean copyPages) throws IOException {
    write(name, 1);
    SparkSession session = SPARK.newSession();
    session.conf().set("fs.file.impl", Restless.class.getName());
    session.conf().set("fs.file.impl.disable.cache", true);
    session.conf().set("spark.gemmgrid.parquet.copy-pages", copyPages);
    assertEquals(name + CHANGED, errorOf(GridMatrix.read(session, path(name))::toLocal));
  }

  /** As when a task runs again, after an executor is lost. */
  @Test
  void beforeATaskStarts() throws IOException {
    save("m.csv", "a,b\n1,2\n");
    var input = (MatrixInput.Rows) MatrixFiles.open(SPARK, path("m.csv"), Map.of());
    assertEquals(1, input.data().count());
    save("m.csv", "first,second\n1,2\n");
    assertEquals("m.csv" + CHANGED, errorOf(input.data()::count));
    Files.delete(folder.resolve("m.csv"));
    assertTrue(errorOf(input.data()::count).contains("must see the same file system"));
  }

  private void write(String name, double value) throws IOException {
    Files.deleteIfExists(folder.resolve(name));
    if (name.endsWith(".parquet")) {
      parquet(name, "select array(%sd) v".formatted(value));
    } else {
      GridMatrix.of(SPARK, new double[][] {{value}}).write(path(name));
    }
  }
}
