package dev.gemmgrid.format;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.format.common.Document;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an overwrite keeps, and what it makes Spark forget. */
class OverwriteTest extends FileTestBase {
  @Test
  void aCachedFolderGivesTheNewValues() {
    write("m.parquet", 1);
    Dataset<Row> cached = SPARK.read().parquet(path("m.parquet")).cache();
    assertEquals(List.of(1.0), cached.collectAsList().get(0).getList(1));
    write("m.parquet", 2);
    assertEquals(List.of(2.0), SPARK.read().parquet(path("m.parquet")).first().getList(1));
    assertEquals(2, GridMatrix.read(SPARK, path("m.parquet")).toLocal()[0][0]);
    cached.unpersist();
  }

  @Test
  void cachedMatchesGiveTheNewValues() {
    String query = "select 1 query_id, %d match_id, 0.5d score, 1 rank";
    MatchFiles.write(SPARK.sql(query.formatted(7)), path("m.csv"), false);
    Dataset<Row> cached = SPARK.read().option("header", true).csv(path("m.csv")).cache();
    assertEquals(1, cached.count());
    MatchFiles.write(SPARK.sql(query.formatted(8)), path("m.csv"), true);
    assertEquals("8", SPARK.read().option("header", true).csv(path("m.csv")).first().get(1));
    cached.unpersist();
  }

  @ParameterizedTest
  @ValueSource(strings = {"rw-------", "rw-rw-r--"})
  void aFileKeepsItsPermissions(String mode) throws IOException {
    write("m.npy", 1);
    chmod("m.npy", mode);
    write("m.npy", 2);
    assertEquals(Set.of(mode), modes());
    new Document(path("m.npy")).write(out -> out.write(1));
    assertEquals(Set.of(mode), modes());
  }

  @Test
  void aFolderAndItsFilesKeepThemAlsoInThePlaceOfAFile() throws IOException {
    parquet("m.parquet", "select 1d x");
    chmod("m.parquet", "rw-r-----");
    for (int value = 1; value <= 2; value++) {
      write("m.parquet", value);
      assertEquals(Set.of("rwxr-x---", "rw-r-----"), modes());
    }
  }

  private void write(String name, double value) {
    GridMatrix.of(SPARK, new double[][] {{value}}).write(path(name), SaveMode.Overwrite);
  }

  private void chmod(String name, String mode) throws IOException {
    Files.setPosixFilePermissions(folder.resolve(name), PosixFilePermissions.fromString(mode));
  }

  private Set<String> modes() throws IOException {
    Set<String> modes = new TreeSet<>();
    for (String name : listing()) {
      modes.add(PosixFilePermissions.toString(Files.getPosixFilePermissions(folder.resolve(name))));
    }
    return modes;
  }
}
