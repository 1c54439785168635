package dev.gemmgrid.format;

import static dev.gemmgrid.Fuzz.seeded;
import static dev.gemmgrid.Fuzz.trials;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.format.common.MatrixInput;
import dev.gemmgrid.format.mtx.MatrixMarketFile;
import dev.gemmgrid.format.text.ReadOptions;
import dev.gemmgrid.format.text.Splits;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class MatrixMarketFileTest extends FileTestBase {
  private static final String BANNER = "%%MatrixMarket matrix ";
  private static final String GENERAL = BANNER + "coordinate real general\n";

  /** Entries are listed as row, column and value; a general array by columns. */
  static Stream<Arguments> readable() {
    return Stream.of(
        arguments(GENERAL + "% note\n2 3 2\n2 3 -.5\n1 1 inf", "1 2 -0.5 / 0 0 Infinity"),
        arguments(GENERAL + "2 3 0\n", ""),
        arguments(
            "%MatrixMarket  MATRIX Coordinate Integer General\r\n\r\n 2 2  2\r\n\r\n 1\t2  7.\r\n%\r\n1 2 1\r\n\r\n",
            "0 1 7 / 0 1 1"),
        arguments(
            BANNER + "coordinate pattern symmetric\n3 3 2\n2 2\n3 1\n", "1 1 1 / 2 0 1 / 0 2 1"),
        arguments(BANNER + "coordinate real hermitian\n2 2 1\n1 2 5\n", "0 1 5 / 1 0 5"),
        arguments(BANNER + "coordinate real skew-symmetric\n2 2 1\n2 1 5\n", "1 0 5 / 0 1 -5"),
        arguments(BANNER + "array real general\n3 2\n1\n2\n\n3\n4\n5\n6\n", "1 2 3 / 4 5 6"),
        arguments(BANNER + "array real general\n1 3\n1\n2\n3", "1 / 2 / 3"),
        arguments(
            BANNER + "array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n",
            "0 0 1 / 1 0 2 / 0 1 2 / 2 0 3 / 0 2 3 / 1 1 4 / 2 1 5 / 1 2 5 / 2 2 6"),
        arguments(
            BANNER + "array real skew-symmetric\n3 3\n1\n2\n3\n",
            "1 0 1 / 0 1 -1 / 2 0 2 / 0 2 -2 / 2 1 3 / 1 2 -3"));
  }

  @ParameterizedTest
  @MethodSource("readable")
  void readsEveryFormInSplitsOfEverySize(String content, String expected) throws IOException {
    MatrixMarketFile file = open(content.getBytes(UTF_8));
    for (int step = 1; step < content.length(); step++) {
      assertEquals(expected, contents(file, step));
    }
  }

  static Stream<Arguments> unreadable() {
    return Stream.of(
        arguments("", ": the file is empty."),
        arguments(
            "1 1 1\n",
            ", line 1: expected a banner such as \"%%MatrixMarket matrix coordinate real general\", but found \"1 1 1\"."),
        arguments(
            BANNER + "coordinate complex general\n",
            ", line 1: the field is complex, and only real matrices can be read."),
        arguments(
            BANNER + "array real lower\n",
            ", line 1: the banner's symmetry is \"lower\", which is not one of: general, symmetric, skew-symmetric, hermitian."),
        arguments(
            GENERAL + "%\n2 2\n",
            ", line 3: expected the numbers of rows, columns and entries, but found \"2 2\"."),
        arguments(
            BANNER + "array real symmetric\n2 3\n",
            ", line 2: a symmetric matrix must be square, but this is 2 x 3."),
        arguments(
            GENERAL + "2 3 2\n1 1 1\n\n1 0 1\n",
            ", line 5: \"1 0 1\" has no column from 1 to 3. The matrix is 2 x 3, and indices start at 1."),
        arguments(
            GENERAL + "9007199254740993 1 0\n",
            ", line 2: a matrix of 9,007,199,254,740,993 x 1 is past this format's limit of 1,000,000,000,000,000 x 1,000,000,000,000,000."),
        arguments(GENERAL + "2 2 2\n1 1 1\n2 2 1,5\n", ", line 4: \"1,5\" is not a number."),
        arguments(
            GENERAL + "2 2 3\n1 1 1\n2 2",
            ", line 4: expected a row, a column and a value, but found \"2 2\"."),
        arguments(
            GENERAL + "2 2 3\n1 1 1\n2 2 1\n",
            ": the size line declares 3 entries, but the file ends after 2. It may be truncated."),
        arguments(
            GENERAL + "2 2 1\n1 1 1\n2 2 1\n1 2 1\n",
            ", line 4: the size line declares 1 entry, but there are more."),
        arguments(
            BANNER + "array real general\n2 2\n1\n2\n3\n",
            ": the size line declares 4 values, but the file ends after 3. It may be truncated."),
        arguments(
            BANNER + "array real general\n2 1\n1\n2\n3\n4\n5\n",
            ", line 5: the size line declares 2 values, but there are more."),
        arguments(
            BANNER + "array real general\n100000000 1\n1\n",
            ": the size line declares 100,000,000 values, but the file has only 55 bytes. It may be truncated."),
        arguments(
            BANNER + "coordinate real skew-symmetric\n2 2 1\n1 1 3\n",
            ", line 3: a skew-symmetric matrix has zeros on its diagonal, not 3.0."));
  }

  @ParameterizedTest
  @MethodSource("unreadable")
  void givesTheSameErrorInSplitsOfEverySize(String content, String expected) {
    for (int step = 1; step < 30; step++) {
      int bytes = step;
      assertEquals(
          "m.mtx" + expected, errorOf(() -> contents(open(content.getBytes(UTF_8)), bytes)));
    }
  }

  @Test
  void refusesToMirrorBothTriangles() {
    String content = BANNER + "coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n";
    assertEquals(
        "m.mtx, line 4: a symmetric file stores one triangle, but this one has entries in both. If it lists the whole matrix, its banner must say general.",
        errorOf(() -> contents(open(content.getBytes(UTF_8)), 100)));
  }

  @Test
  void tasksNoticeTruncationTogether() throws IOException {
    save("m.mtx", GENERAL + "9 9 21\n" + "1 2 3\n".repeat(20));
    MatrixInput.Entries input =
        (MatrixInput.Entries) MatrixFiles.open(splitting(50), path("m.mtx"), Map.of());
    assertEquals(3, input.data().queryExecution().toRdd().getNumPartitions());
    assertEquals(
        "m.mtx: the size line declares 21 entries, but the file ends after 20. It may be truncated.",
        errorOf(() -> input.data().collectAsList()));
  }

  @Test
  void damagedFilesAreReadOrRefusedAlikeInAnySplits() throws IOException {
    Random random = seeded(4);
    List<Arguments> seeds = readable().toList();
    for (int trial = 0; trial < trials(4_000); trial++) {
      byte[] seed = ((String) seeds.get(random.nextInt(seeds.size())).get()[0]).getBytes(UTF_8);
      byte[] content = mutate(seed, random);
      String whole = outcome(content, 1000);
      if (!whole.contains("one triangle")) {
        assertEquals(whole, outcome(content, 1 + random.nextInt(10)), new String(content, UTF_8));
      }
    }
  }

  private String outcome(byte[] content, int step) throws IOException {
    try {
      return contents(open(content), step);
    } catch (GemmGridException e) {
      assertTrue(e.getMessage().startsWith("m.mtx"), e.getMessage());
      return e.getMessage();
    }
  }

  private MatrixMarketFile open(byte[] content) throws IOException {
    return MatrixMarketFile.open(save("m.mtx", content), new ReadOptions("m.mtx", Map.of()));
  }

  private static String contents(MatrixMarketFile file, int step) throws IOException {
    long first = file.header().bodyOffset();
    Splits splits = new Splits(first, step, (int) ((file.file().length() - first) / step) + 1);
    List<String> rows = new ArrayList<>();
    long before = 0;
    for (int split = 0; split < splits.count(); split++) {
      long after =
          split == splits.count() - 1
              ? Long.MAX_VALUE
              : before + file.countDataLines(splits.start(split), splits.end(split));
      rows.addAll(
          drain(file.reader(splits.start(split), before, after), MatrixMarketFileTest::text));
      before = after;
    }
    return String.join(" / ", rows);
  }

  private static String text(InternalRow row) {
    return row.numFields() == 1
        ? numbers(row.getArray(0).toDoubleArray())
        : row.getLong(0) + " " + row.getLong(1) + " " + numbers(new double[] {row.getDouble(2)});
  }
}
