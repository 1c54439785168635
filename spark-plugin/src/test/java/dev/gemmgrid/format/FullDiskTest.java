package dev.gemmgrid.format;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.format.common.Document;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.fs.FSError;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each kind of output, on a disk that fills while it is written. */
class FullDiskTest extends FileTestBase {
  private static final String NO_SPACE = "No space left on device";
  private static final AtomicLong ROOM = new AtomicLong();

  /** The local file system, which fails as it would once {@link #ROOM} is used up. */
  public static final class SmallDisk extends RawLocalFileSystem {
    @Override
    protected OutputStream createOutputStreamWithMode(Path path, boolean append, FsPermission mode)
        throws IOException {
      return new FilterOutputStream(super.createOutputStreamWithMode(path, append, mode)) {
        @Override
        public void write(int symbol) throws IOException {
          if (ROOM.decrementAndGet() < 0) {
            throw fullDisk();
          }
          super.write(symbol);
        }
      };
    }
  }

  private final SparkSession session = SPARK.newSession();

  FullDiskTest() {
    session.conf().set("fs.file.impl", SmallDisk.class.getName());
    session.conf().set("fs.file.impl.disable.cache", true);
  }

  /** The array takes 800 bytes, so with 1,200 its parts fit and the joined file does not. */
  @ParameterizedTest
  @CsvSource({"m.csv, 100", "m.mtx.gz, 100", "m.npy, 1200", "m.parquet, 100"})
  void aMatrix(String name, long room) throws IOException {
    try (GridMatrix matrix = GridMatrix.random(session, 10, 10, 1)) {
      assertNothingChanges(name, room, () -> matrix.write(path(name), SaveMode.Overwrite));
    }
  }

  @Test
  void matches() throws IOException {
    var matches = session.sql("select 1 query_id, 2 match_id, 0.5d score, 1 rank");
    assertNothingChanges("m.csv", 20, () -> MatchFiles.write(matches, path("m.csv"), true));
  }

  @Test
  void aDocument() throws IOException {
    var trace = new Document(path("t.json"), session.sessionState().newHadoopConf());
    assertNothingChanges("t.json", 20, () -> trace.write(out -> out.write(new byte[100])));
  }

  @Test
  void aDocumentNeverReplacesAFolder() throws IOException {
    Files.createDirectories(folder.resolve("t.json/kept"));
    assertEquals(
        "Cannot write t.json: it is not a plain file.",
        errorOf(() -> new Document(path("t.json")).write(out -> out.write(1))));
    assertEquals(List.of("t.json", "t.json/kept"), listing());
  }

  private void assertNothingChanges(String name, long room, Executable write) throws IOException {
    save(name, "old");
    ROOM.set(room);
    assertEquals("Cannot write " + name + ": " + NO_SPACE, errorOf(write));
    assertEquals(List.of(name), listing());
    assertEquals("old", Files.readString(folder.resolve(name)));
  }

  /** Hadoop hides this constructor. */
  private static FSError fullDisk() {
    try {
      var constructor = FSError.class.getDeclaredConstructor(Throwable.class);
      constructor.setAccessible(true);
      return constructor.newInstance(new IOException(NO_SPACE));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("FSError has changed", e);
    }
  }
}
