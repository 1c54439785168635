package dev.gemmgrid.format;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.Direction;
import dev.gemmgrid.GridMatrix;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Values that stay in their files, against Spark's reader. */
class ParquetInPlaceTest extends FileTestBase {
  private static final String SETTING = "spark.gemmgrid.";
  private static final String IN_PLACE = "(pages read in place)";
  private static final String COPIED = "(pages copied)";
  private static final int ROWS = 60;
  private static final int COLS = 700;

  private final SparkSession session = SPARK.newSession();

  @BeforeEach
  void callFilesOfAFewPagesLarge() {
    session.conf().set(SETTING + "test.slab-bytes", "64k");
  }

  @Test
  void sparksPagesOfEachVersionWithAndWithoutSnappy() throws IOException {
    for (String codec : List.of("snappy", "none")) {
      for (String version : List.of("v1", "v2")) {
        writer(noise("id", "double"))
            .mode("append")
            .option("compression", codec)
            .option("parquet.writer.version", version)
            .parquet(path("m"));
      }
    }
    // Spark 3.5 gives v2 pages no checksums, so with these it would read them itself.
    for (String name : listing().stream().filter(name -> name.endsWith(".crc")).toList()) {
      Files.delete(folder.resolve(name));
    }
    session.conf().set("spark.sql.files.maxPartitionBytes", 200_000);
    assertEquals(4 * ROWS, agree(IN_PLACE, () -> GridMatrix.fromRows(table("m"), "values")).length);
  }

  @Test
  void pyArrowsDictionaryAndRowsThatSpanPages() throws IOException {
    String file = fixture("noise");
    assertEquals(24, agree(IN_PLACE, () -> GridMatrix.read(session, file)).length);
  }

  @Test
  void aPathNeedsNoJobForItsSchemaAndSaysWhatADataFrameWould() {
    GridMatrix named =
        GridMatrix.fromRows(
            session.range(0, 9000, 1, 3).selectExpr("id", "sin(id) a", "cos(id) b"),
            "id",
            List.of("a", "b"));
    named.write(path("a b%20.parquet"));
    GridMatrix matrix = GridMatrix.read(session, path("a b%20.parquet"));
    int jobs = SPARK.sparkContext().dagScheduler().numTotalJobs();
    assertEquals(9000, matrix.numRows());
    assertEquals(jobs + 1, SPARK.sparkContext().dagScheduler().numTotalJobs());
    assertEquals(List.of("a", "b"), matrix.colIds());

    GridMatrix throughTable = matrix.option("id-column", "id");
    throughTable.numRows();
    assertEquals(throughTable.explainString(), matrix.explainString());
    assertArrayEquals(named.toLocal(), matrix.toLocal());
  }

  @Test
  void idsOfAnyKindAndOrderStayWithTheirRows() {
    List<String> ids = List.of("id * 7 % 60", "int(id * 7 % 60)", "concat('é', id * 7 % 60)");
    for (int kind = 0; kind < ids.size(); kind++) {
      String name = "m" + kind;
      writer(noise(ids.get(kind), kind == 0 ? "float" : "double")).parquet(path(name));
      agree(IN_PLACE, () -> GridMatrix.read(session, path(name)));
    }
    agree(IN_PLACE, () -> withIds(table("m1").selectExpr("values", "concat('r', -id) id")));
  }

  @Test
  void everyWayToCutAndOrderATileGivesTheSameNumbers() {
    writer(noise("id", "double")).parquet(path("m"));
    Supplier<GridMatrix> source = () -> withIds(table("m"));
    GridMatrix thin = GridMatrix.random(session, COLS, 3, 1);
    GridMatrix mixed =
        withIds(thin.toRows().selectExpr("id * 11 % 700 id", "values").repartition(3));
    List<UnaryOperator<GridMatrix>> uses =
        List.of(
            x -> x.multiply(thin).option("panel-size", 300).option("strip-size", 7),
            x -> x.multiply(thin).option("panel-size", 30),
            x -> x.multiply(thin).option("precision", "fp32"),
            x -> x.multiply(mixed).option("algorithm", "reduce-scatter").option("ranks", 2),
            x -> x.multiply(x.transpose()).option("algorithm", "summa").option("ranks", 2),
            x -> x.transpose().multiply(GridMatrix.random(session, ROWS, 2, 2)));
    uses.forEach(use -> agree(IN_PLACE, source, use));
  }

  @Test
  void whatCannotStayIsCopiedAndBadRowsGiveTheUsualErrors() {
    writer(noise("id", "double")).option("compression", "zstd").parquet(path("zstd"));
    agree(COPIED, () -> GridMatrix.read(session, path("zstd")));

    // Only a task can know of these zeros, which slabs leave out.
    writer(session.range(0, 1200, 1, 1).selectExpr("id", "array_repeat(0d, 700) values"))
        .option("compression", "none")
        .option("parquet.enable.dictionary", false)
        .option("parquet.page.size", 300_000)
        .option("parquet.block.size", 64 << 20)
        .parquet(path("zeros"));
    agree(COPIED, () -> GridMatrix.read(session, path("zeros")));

    Dataset<Row> rows = noise("id", "double");
    writer(rows.selectExpr("id", "if(id = 41, slice(values, 1, 9), values) values"))
        .parquet(path("ragged"));
    assertEquals(
        "The row with id 41 of the matrix has 9 values, but the rows before it have 700.",
        errorOf(GridMatrix.read(session, path("ragged"))::numRows));
    writer(rows.selectExpr("id", "if(id = 41, null, values) values")).parquet(path("null"));
    assertEquals(
        "The row with id 41 of the matrix is null.", errorOf(withIds(table("null"))::numRows));

    writer(rows).parquet(path("m"));
    session.conf().set(SETTING + "parquet.in-place", false);
    agree(COPIED, () -> GridMatrix.read(session, path("m")));
  }

  @Test
  void damageIsFoundBeforeAnyResultIsGiven() throws IOException {
    writer(noise("id", "double")).parquet(path("m"));
    Path file = dataFile("m");
    byte[] bytes = Files.readAllBytes(file);
    bytes[bytes.length / 2] ^= 1;
    Files.write(file, bytes);
    Files.delete(file.resolveSibling("." + file.getFileName() + ".crc"));
    GridMatrix matrix = GridMatrix.read(session, path("m"));
    assertEquals(ROWS, matrix.numRows());
    String error =
        "file:m/%s is damaged or truncated: a page does not match its checksum."
            .formatted(file.getFileName());
    assertEquals(error, errorOf(() -> matrix.scale(2).toRows()));
    assertEquals(error, errorOf(() -> matrix.scale(2).option("ranks", 2).toRows()));
    assertEquals(error, errorOf(matrix::toRows));
  }

  @Test
  void aFileThatHasChangedOrGoneIsNamed() throws IOException {
    writer(noise("id", "double")).parquet(path("m"));
    Path file = dataFile("m");
    GridMatrix matrix = GridMatrix.read(session, path("m"));
    GridMatrix kept = GridMatrix.read(session, path("m")).persist();
    double[][] doubled = matrix.scale(2).toLocal();
    String name = "file:m/" + file.getFileName();

    Files.write(file, Files.readAllBytes(file));
    String error = errorOf(matrix.scale(2)::toLocal);
    assertTrue(error.startsWith(name + " has changed since") && error.contains("persist()"), error);
    FileUtils.deleteDirectory(file.getParent().toFile());
    assertTrue(errorOf(matrix.scale(2)::toLocal).startsWith(name + " is gone since"));
    assertArrayEquals(doubled, kept.unpersist().scale(2).toLocal());
  }

  @Test
  void rowsMayReplaceTheFilesThatTheyCameFrom() {
    writer(noise("id * 7 % 60", "double")).parquet(path("m"));
    List<UnaryOperator<GridMatrix>> changes =
        List.of(x -> x, x -> x.normalize(Direction.EACH_ROW), x -> x.scale(3));
    for (UnaryOperator<GridMatrix> change : changes) {
      double[][] wanted = change.apply(withIds(table("m"))).toLocal();
      GridMatrix source = withIds(table("m"));
      writer(change.apply(source).toRows()).mode("overwrite").parquet(path("m"));
      assertTrue(source.explainString().contains(IN_PLACE), source.explainString());
      assertArrayEquals(wanted, withIds(table("m")).toLocal());
    }
  }

  private double[][] agree(String how, Supplier<GridMatrix> source) {
    return agree(how, source, x -> x.scale(1));
  }

  /** Computes from files both ways, then reads the source itself, and returns its rows. */
  private double[][] agree(String how, Supplier<GridMatrix> source, UnaryOperator<GridMatrix> use) {
    try (GridMatrix direct = source.get();
        GridMatrix ordinary = source.get()) {
      double[][] result = use.apply(direct).toLocal();
      String text = direct.explainString();
      assertTrue(text.contains(how) && !text.endsWith("and then copied"), text);
      double[][] rows = direct.toLocal();
      assertEquals(how.equals(IN_PLACE), direct.explainString().endsWith("and then copied"));
      session.conf().set(SETTING + "parquet.copy-pages", false);
      assertArrayEquals(use.apply(ordinary).toLocal(), result);
      assertArrayEquals(ordinary.toLocal(), rows);
      assertEquals(ordinary.rowIds(), direct.rowIds());
      return rows;
    } finally {
      session.conf().unset(SETTING + "parquet.copy-pages");
    }
  }

  private Dataset<Row> noise(String id, String type) {
    return session
        .range(0, ROWS, 1, 1)
        .selectExpr(
            id + " id",
            "transform(sequence(1, %d), j -> %s(sin(id * %1$d + j))) values".formatted(COLS, type));
  }

  /** Several row groups, of several pages of more than one Snappy block. */
  private static DataFrameWriter<Row> writer(Dataset<Row> rows) {
    return rows.write()
        .option("parquet.page.size", 80_000)
        .option("parquet.block.size", 200_000)
        .option("parquet.page.size.row.check.min", 5);
  }

  private Path dataFile(String name) throws IOException {
    return folder.resolve(
        listing().stream().filter(file -> file.startsWith(name + "/part")).findAny().get());
  }

  private Dataset<Row> table(String name) {
    return session.read().parquet(path(name));
  }

  private static GridMatrix withIds(Dataset<Row> table) {
    return GridMatrix.fromRows(table, "id", "values");
  }
}
