package dev.gemmgrid.source.parquet;

import static dev.gemmgrid.Fuzz.seeded;
import static dev.gemmgrid.Fuzz.trials;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.format.common.HadoopSettings;
import dev.gemmgrid.program.ElementType;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.paths.SparkPath;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Decodes the files of {@code make_parquet_fixtures.py} without Spark. */
class SplitRowsTest {
  private static final int ROWS = 23;
  private static final int COLS = 13;
  private static final Configuration SETTINGS = new Configuration();
  private static final ListSource SOURCE =
      new ListSource("values", ElementType.FP64, new HadoopSettings(SETTINGS), null);

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "checksums",
        "v2-zstd",
        "gzip-groups",
        "fixed-size",
        "required-large",
        "item",
        "dictionary-then-plain"
      })
  void givesTheNumbersThatWereWritten(String name) throws IOException {
    assertArrayEquals(matrix(ROWS * COLS), read(fixture(name)));
  }

  @Test
  void aFixtureHasRowsThatSpanPagesAndBothEncodings() throws IOException {
    PartitionedFile split = save(fixture("dictionary-then-plain"));
    ListColumn column = ListColumn.read(split, SETTINGS, "values", ElementType.FP64);
    Set<Boolean> plain = new HashSet<>();
    Set<Long> firstLevels = new HashSet<>();
    try (var file = new FileBytes(split.toPath(), SETTINGS)) {
      var pages =
          new PageDecoder(
              file,
              column.chunks().get(0).metadata(),
              column.presentLevel(),
              Double.BYTES,
              new PageDecoder.Buffers());
      for (Page page = pages.next(); page != null; page = pages.next()) {
        plain.add(page.isPlain());
        firstLevels.add(page.repetition.next());
      }
    }
    assertEquals(Set.of(true, false), plain);
    assertEquals(Set.of(0L, 1L), firstLevels);
  }

  @Test
  void looksUpRepeatedValues() throws IOException {
    assertArrayEquals(matrix(7), read(fixture("dictionary")));
  }

  @ParameterizedTest
  @CsvSource({
    "byte-stream-split, a page has the encoding BYTE_STREAM_SPLIT",
    "lz4-floats, a file's column differs from the DataFrame's",
    "null-value, there are nulls or empty rows"
  })
  void leavesTheRestToSpark(String name, String reason) {
    assertEquals(
        reason, assertThrows(NotCopyableException.class, () -> read(fixture(name))).getMessage());
  }

  /** Only with checksums can a changed value be told from a true one. */
  @ParameterizedTest
  @ValueSource(strings = {"checksums", "v2-zstd", "dictionary-then-plain", "dictionary"})
  void aChangedByteIsRefusedOrHarmless(String name) throws IOException {
    byte[] original = fixture(name);
    var random = seeded(1);
    int refused = 0;
    for (int trial = 0; trial < trials(150); trial++) {
      byte[] changed = original.clone();
      changed[random.nextInt(changed.length)] ^= (byte) (1 + random.nextInt(255));
      try {
        double[][] rows = read(changed);
        if (name.equals("checksums")) {
          assertArrayEquals(matrix(ROWS * COLS), rows);
        }
      } catch (DamageException | NotCopyableException expected) {
        refused++;
      }
    }
    assertTrue(refused > 0);
  }

  private static double[][] matrix(int period) {
    double[][] rows = new double[ROWS][COLS];
    for (int cell = 0; cell < ROWS * COLS; cell++) {
      rows[cell / COLS][cell % COLS] = cell % period / 4.0 - 30;
    }
    return rows;
  }

  private byte[] fixture(String name) throws IOException {
    try (InputStream in = getClass().getResourceAsStream("/parquet/" + name + ".parquet")) {
      return in.readAllBytes();
    }
  }

  private PartitionedFile save(byte[] content) throws IOException {
    Path file = Files.write(folder.resolve("file.parquet"), content);
    SparkPath path = SparkPath.fromUri(file.toUri());
    return new PartitionedFile(
        InternalRow.empty(), path, 0, content.length, new String[0], 0, content.length, null);
  }

  private double[][] read(byte[] content) throws IOException {
    PartitionedFile split = save(content);
    var row = new FlatRow(ElementType.FP64);
    List<double[]> rows = new ArrayList<>();
    try (var reader = new SplitRows(split, SOURCE, new PageDecoder.Buffers())) {
      while (reader.next(row)) {
        byte[] bytes = new byte[row.width() * Double.BYTES];
        double[] values = new double[row.width()];
        row.copyTo(bytes, 0);
        ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).asDoubleBuffer().get(values);
        rows.add(values);
      }
    }
    return rows.toArray(double[][]::new);
  }
}
