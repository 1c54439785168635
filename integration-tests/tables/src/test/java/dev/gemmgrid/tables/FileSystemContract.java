package dev.gemmgrid.tables;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.GridMatrix;
import java.io.IOException;
import java.io.OutputStream;
import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What must hold on every file system. */
abstract class FileSystemContract extends TableTestBase {
  private final String folder = UUID.randomUUID().toString();

  /** A URI without a slash at its end. */
  abstract String root();

  String path(String name) {
    return root() + "/" + folder + "/" + name;
  }

  FileSystem files() throws IOException {
    return new Path(path("")).getFileSystem(SPARK.sessionState().newHadoopConf());
  }

  @ParameterizedTest
  @ValueSource(strings = {"m.parquet", "m.npy", "m.csv.gz", "m.mtx"})
  void aProductReplacesTheFileThatItCameFrom(String name) throws IOException {
    GridMatrix.of(SPARK, NEW).write(path(name));
    GridMatrix product = gram(read(path(name)));
    assertRefused("it exists", () -> product.write(path(name)));
    product.write(path(name), SaveMode.Overwrite);
    assertCells(NEW_GRAM, read(path(name)));
    var left = files().listFiles(new Path(path("")), /* recursive= */ true);
    while (left.hasNext()) {
      Path file = left.next().getPath();
      assertEquals(name, (name.endsWith(".parquet") ? file.getParent() : file).getName());
    }
  }

  @Test
  void pagesAreCopiedAndAnOverwriteRefreshesTheCache() {
    String path = path("m.parquet");
    GridMatrix.of(SPARK, OLD).write(path);
    GridMatrix old = read(path);
    assertCells(OLD, old);
    assertExplains("pages copied", old);
    Dataset<Row> cached = SPARK.read().parquet(path).cache();
    assertEquals(2, cached.count());
    GridMatrix.of(SPARK, NEW).write(path, SaveMode.Overwrite);
    assertCells(NEW, GridMatrix.fromRows(SPARK.read().parquet(path), "id", "values"));
    cached.unpersist();
  }

  @Test
  void foldersAndGlobsAreReadUnlessAFileChanges() throws IOException {
    save("m/1.csv", "a,b\n1,2\n");
    save("m/more/2.csv", "a,b\n3,4\n");
    assertCells(NEW, read(path("m")));
    assertCells(NEW, read(path("m/*")));
    GridMatrix opened = read(path("m"));
    assertExplains("2 files", opened);
    save("m/1.csv", "b,a\n2,1\n");
    assertRefused("1.csv has changed since", opened::toLocal);
  }

  @Test
  void aDeltaTableIsKnownByItsLog() {
    String table = path("t");
    rows(OLD).write().format("delta").save(table);
    rows(NEW).write().format("delta").mode("overwrite").save(table);
    assertCells(NEW_GRAM, gram(read(table)));
    assertRefused("it lies inside a Delta table", read(table + "/*.parquet")::numRows);
  }

  private void save(String name, String text) throws IOException {
    try (OutputStream out = files().create(new Path(path(name)))) {
      out.write(text.getBytes(UTF_8));
    }
  }
}
