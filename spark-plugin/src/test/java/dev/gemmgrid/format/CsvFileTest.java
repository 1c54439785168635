package dev.gemmgrid.format;

import static dev.gemmgrid.Fuzz.seeded;
import static dev.gemmgrid.Fuzz.trials;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.format.common.FileFormat;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.csv.CsvFile;
import dev.gemmgrid.format.csv.CsvLabels;
import dev.gemmgrid.format.csv.CsvRows;
import dev.gemmgrid.format.text.LineReader;
import dev.gemmgrid.format.text.ReadOptions;
import dev.gemmgrid.format.text.Splits;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class CsvFileTest extends FileTestBase {
  private static final String BARE = "1.5 -2 / 3 4";
  private static final String NAMED = "[a, b] " + BARE;
  private static final String LABELLED = "[a, b] x: 1.5 -2 / y: 3 4";
  private static final String NO_VALUES =
      "the line has no values. Give the read option missing=nan or missing=zero if it is a row, and otherwise remove it.";

  static Stream<Arguments> readable() {
    return Stream.of(
        arguments("1.5,-2\n3,4", "", BARE),
        arguments("\ufeff1.5,-2\r\n3,4\r\n\r\n", "", BARE),
        arguments("1.5,-2\r3,4\r", "", BARE),
        arguments("\n 1.5 , -2 \n  \n\"3\",\"4\"\n", "", BARE),
        arguments("1.5,-2,\n3,4,\n,,\n", "", BARE),
        arguments(",a,b\nx,1.5,-2\n,,\ny,3,4\n", "", LABELLED),
        arguments("1\n\n3\n", "missing=nan", "1 / NaN / 3"),
        arguments("\n2\n \n", "missing=nan", "NaN / 2 / NaN"),
        arguments("x\r\n\r\n2\r\n\"\"\r\n", "missing=zero", "[x] 0 / 2 / 0"),
        arguments("# note\n\n1\n2\n\n\n", "", "1 / 2"),
        arguments(",\n\n1,2\n", "missing=nan", "NaN NaN / 1 2"),
        arguments("1,5;-2\n3;4\n", "", BARE),
        arguments("1.5;-2\n3;4\n", "", BARE),
        arguments("1,5\t-2\n3\t4\n", "", BARE),
        arguments("\"1,5\",-2\n3,4\n", "", BARE),
        arguments("  1.5   -2\n  3 \t 4\n", "", BARE),
        arguments("1.5|-2\n3|4\n", "", BARE),
        arguments("1.5:-2\n3:4\n", "delimiter=:", BARE),
        arguments("# a b\n1.5e+00 -2e+00\n3 4\n", "", BARE),
        arguments("sep=;\n1,5;-2\n3;4\n", "", BARE),
        arguments("Results,\n1.5,-2\n3,4\n", "", BARE),
        arguments("2,2,first,second\n1.5,-2\n3,4\n", "", BARE),
        arguments("a,b\nkg,m\n1.5,-2\n3,4\n", "skip-lines=2", BARE),
        arguments("1.5,-2,9,cat\n3,4,9,dog\n", "columns=0-1", BARE),
        arguments("cat,1.5,-2\ndog,3,4\n", "id-column=none columns=1-", BARE),
        arguments("a,b\n1.5,-2\n3,4\n", "", NAMED),
        arguments("Sales of 2024\n\na,b\n1.5,-2\n3,4\n", "", NAMED),
        arguments("Sales,,\n,,\na,b,\n1.5,-2,\n3,4,\n", "", NAMED),
        arguments("b,c,a\n-2,x,1.5\n4,y,3\n", "columns=a,0", NAMED),
        arguments(",a,b\nx,1.5,-2\ny,3,4\n", "", LABELLED),
        arguments("name,a,b\nx,1.5,-2\ny,3,4\n", "", LABELLED),
        arguments("\"\",\"a\",\"b\"\n\"x\",1.5,-2\n\"y\",3,4\n", "", LABELLED),
        arguments("\"a\" \"b\"\n\"x\" 1.5 -2\n\"y\" 3 4\n", "", LABELLED),
        arguments("a,b,key\n1.5,-2,x\n3,4,y\n", "id-column=key", LABELLED),
        arguments("x,1,2\ny,3,4\n", "", "x: 1 2 / y: 3 4"),
        arguments(",0,1\n7,1.5,-2\n5,3,4\n", "", "7L: 1.5 -2 / 5L: 3 4"),
        arguments(",0,1\n7,1.5,-2\n5,3,4\n", "id-column=0:text", "7: 1.5 -2 / 5: 3 4"),
        arguments(",0\n007,1\n8,2\n", "", "007: 1 / 8: 2"),
        arguments("0,1\n1.5,-2.0\n3,4\n", "header=true", BARE),
        arguments("0,1\n1,0\n", "", "0 1 / 1 0"),
        arguments("0,1,2\n3,4,5\n", "", "0 1 2 / 3 4 5"),
        arguments("land,2019,2020\nfr,60,67\n", "header=true", "[2019, 2020] fr: 60 67"),
        arguments("id,a\n1,2\n", "id-column=none", "[id, a] 1 2"),
        arguments(",a\n\"x, \"\"y\"\"\nz\",1\n'=1+1,2\n", "", "[a] x, \"y\"\nz: 1 / =1+1: 2"),
        arguments("#,a,b\n7,1.5,-2\n", "id-column=#", "[a, b] 7L: 1.5 -2"),
        arguments("a,b,\n1.5,-2,7\n", "header=true id-column=2", "[a, b] 7L: 1.5 -2"),
        arguments("x,1\nTotal,1\n", "id-column=0", "x: 1 / Total: 1"),
        arguments("sum,1\n\"total\",2\n", "", "sum: 1 / total: 2"),
        arguments("Prices\n\neuros\n1\n", "", "[euros] 1"),
        arguments("1\t4.000\n2\t2.500\n", "", "1 4 / 2 2.5"),
        arguments("1\n2.5\n", "", "1 / 2.5"),
        arguments("price in euros\n1\n2.5\n", "", "[price in euros] 1 / 2.5"),
        arguments("1,5\n2,25\n", "decimal=comma", "1.5 / 2.25"),
        arguments("inf,-Inf\nNaN,nan\n", "", "Infinity -Infinity / NaN NaN"),
        arguments("a,b\n,\n1,NA\n", "missing=nan", "[a, b] NaN NaN / 1 NaN"),
        arguments("NA,NA\n1,2\n", "missing=zero", "0 0 / 1 2"),
        arguments("\"12,000\",\"-1,234.5\"\n", "", "12000 -1234.5"),
        arguments("12.000;1\u00a0234,5\n", "", "12000 1234.5"),
        arguments("1,234\t5\n", "decimal=point", "1234 5"),
        arguments("1,234\t5\n", "decimal=comma", "1.234 5"));
  }

  @ParameterizedTest
  @MethodSource("readable")
  void readsTablesAsPeopleSaveThem(String content, String options, String expected)
      throws IOException {
    assertEquals(expected, contents(open(save("t.csv", content), options)));
  }

  static Stream<Arguments> unreadable() {
    return Stream.of(
        arguments("", "", ": it has no rows."),
        arguments("1\n\n3\n", "", ", line 2: " + NO_VALUES),
        arguments("x\n\n3\n", "", ", line 2: " + NO_VALUES),
        arguments("a,b\n1,2\n,\n3,4\n", "", ", line 3: " + NO_VALUES),
        arguments(",\n3,4\n", "", ", line 1: " + NO_VALUES),
        arguments(
            "a,b\n",
            "",
            ", line 1: there is no number in this line or before it; its cells are \"a\", \"b\". If they are cut wrongly, give the read option delimiter; if the table starts further down, skip-lines."),
        arguments(
            "1,2\n3,4\n\n5\n", "", ", line 4: \"5\" has 1 cell, but the table has 2 columns."),
        arguments(
            "1,2\n3,4,5\n", "", ", line 2: \"3,4,5\" has 3 cells, but the table has 2 columns."),
        arguments(
            "1\n2,3\n4,5\n",
            "",
            ", line 1: \"1\" does not fit the table of 2 columns that starts in line 2. If it is no part of it, give the read option skip-lines=1."),
        arguments(
            "a,b\nkg,m\n1,2\n",
            "",
            ", line 1: \"a b\" does not fit the table of 2 columns that starts in line 2. If it is no part of it, give the read option skip-lines=1."),
        arguments(
            "a,kind\n1,cat\n2,dog\n",
            "",
            ", line 2: column 1 (\"kind\") holds \"cat\", which is not a number. Correct it, leave the column out with the read option columns, or give id-column=1."),
        arguments(
            "$5,1\n$6,2\n",
            "",
            ", line 1: column 0 holds \"$5\", which is not a number. Correct it, leave the column out with the read option columns, or give id-column=0."),
        arguments(
            "1,2,3\n4,,6\n",
            "",
            ", line 2: column 1 is empty. Give the read option missing=nan or missing=zero, or leave the column out with columns."),
        arguments(
            "1.5;2\n3,5;4\n",
            "",
            ", line 2: column 0 holds \"3,5\", which is not a number. Give the read option decimal=point or decimal=comma, and use one mark throughout."),
        arguments(
            "1,234\t5\n",
            "",
            ", line 1: \"1,234\" may be a fraction or have a thousands separator. Give the read option decimal=point or decimal=comma."),
        arguments(
            "1,x\n2,3\n4,5\n",
            "",
            ", line 1: \"x\" is not a number, so this line is a header or a faulty row. Correct it, or give the read option header=true."),
        arguments(
            "a,b\n1,x\n2,3\n4,5\n",
            "",
            ", line 2: column 1 (\"b\") holds \"x\", which is not a number. Correct it, leave the column out with the read option columns, or give id-column=1."),
        arguments(
            "0,1,2\n7,3,5\n",
            "",
            ", line 1: the cells \"0\", \"1\", \"2\" may be a header or a row. Give the read option header=true or header=false."),
        arguments(
            "land,2019,2020\nfr,60,67\n",
            "",
            ", line 1: the cells \"land\", \"2019\", \"2020\" may be a header or a row. Give the read option header=true or header=false."),
        arguments(
            "id,a\n1,2\n",
            "",
            ": the column \"id\" may hold ids or values. Give the read option id-column=0 or id-column=none."),
        arguments(
            "a,b\n1,2,3\n",
            "",
            ", line 1: this line has 2 cells and the rows have 3. Give the read option id-column=0 if it names the columns after the ids, skip-lines=1 if it is a title, or delimiter if the rows are cut wrongly."),
        arguments(
            "a,a\n1,2\n",
            "",
            ", line 1: two columns are named \"a\". Leave one out with the read option columns, or do without names by skip-lines=1."),
        arguments(
            "#,a\n1,2\n",
            "",
            ": the column \"#\" may hold ids or values. Give the read option id-column=0 or id-column=none."),
        arguments(
            "a,b,\n1.5,-2,7\n",
            "",
            ", line 1: this line fills 2 of the table's 3 columns. Give the read option header=true if it is the header, or skip-lines=1 if it is a title."),
        arguments(
            "price\n#DIV/0!\n2\n3\n",
            "",
            ", line 1: \"price\" does not fit the table of 1 column that starts in line 2. If it is no part of it, give the read option skip-lines=1."),
        arguments(
            "x,1\ny,2\nTotal,3\n,\n",
            "",
            ", line 3: the last row, \"Total\", may sum up the others. Remove it, or keep it with the read option id-column=0."),
        arguments(
            "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n",
            "", ": it is a Matrix Market file, so its name must end in .mtx or .mtx.gz."),
        arguments(
            "1\t4\n2\t2.500\n",
            "",
            ", line 2: \"2.500\" may be a fraction or have a thousands separator. Give the read option decimal=point or decimal=comma."),
        arguments("1,2\n3,\"4\n", "", ", line 2: a quote is not closed."),
        arguments(
            "a,b\n1,2\n",
            "columns=0-2",
            ": the read option columns asks for \"2\", but the columns are 0 to 1, named \"a\", \"b\"."),
        arguments("1,2\n", "columns=0,0", ": the read option columns lists column 0 twice."),
        arguments(
            ",a\nx,2\n",
            "columns=0-1",
            ": the read option columns includes column 0, which holds the ids. Leave it out, or give id-column=none."),
        arguments(
            "1,2\n", "header=1st", ": the read option header must be true or false, not \"1st\"."),
        arguments(
            "PK\3\4\0\0",
            "",
            ": it is not UTF-8 text. If it is text at all, give the read option encoding."));
  }

  @ParameterizedTest
  @MethodSource("unreadable")
  void namesTheLineTheValueAndTheOption(String content, String options, String expected) {
    assertEquals(
        "t.csv" + expected, errorOf(() -> contents(open(save("t.csv", content), options))));
  }

  @Test
  void saysAllThatItInferred() throws IOException {
    Location file = save("t.csv.gz", gzip("Title\n\nort;a;b\nx;1,5;2\n".getBytes(UTF_8)));
    assertEquals(
        "gzipped CSV, semicolon-separated, decimal comma, 2 lines skipped at the top, header,"
            + " ids in column 0 (\"ort\"), 1 of 2 value columns",
        open(file, "columns=a").description());
  }

  @ParameterizedTest
  @CsvSource({
    "UTF-16LE, \ufeff, ''",
    "UTF-16BE, \ufeff, ''",
    "UTF-16LE, '', ''",
    "UTF-32LE, \ufeff, encoding=UTF-32",
    "windows-1252, '', ''",
    "IBM850, '', encoding=IBM850",
    "UTF-16BE, \ufeff, encoding=UTF-16"
  })
  void decodes(String encoding, String mark, String options) throws IOException {
    byte[] content = (mark + ",größe\r\nkäse,1\r\n").getBytes(Charset.forName(encoding));
    assertEquals("[größe] käse: 1", contents(open(save("t.csv", content), options)));
  }

  @Test
  void splitsAtEveryOffsetGiveEachRowOnce() throws IOException {
    String content = "\ufeff,a,b\r\nx,1,2\r\n\r\n\"y,\",3,4\rz,5,6\n\n\nw,7,8";
    CsvFile table = open(save("t.csv", content), "");
    for (int step = 1; step < content.length(); step++) {
      assertEquals("[a, b] x: 1 2 / y,: 3 4 / z: 5 6 / w: 7 8", contents(table, step));
    }
  }

  @Test
  void theEmptyLinesOfOneColumnAreRowsInEverySplit() throws IOException {
    CsvFile table = open(save("t.csv", "x\n\n1\r\n\r\n\n2\n\n"), "missing=nan");
    for (int step = 1; step < 14; step++) {
      assertEquals("[x] NaN / 1 / NaN / NaN / 2 / NaN", contents(table, step));
    }
  }

  @Test
  void lineNumbersAreRightInEverySplit() throws IOException {
    CsvFile table = open(save("t.csv", "a,b\r\n1,2\r\r3,4\n\n5,6\r\n7\r\n8,9\n"), "");
    for (int step = 1; step < 30; step++) {
      int bytes = step;
      assertEquals(
          "t.csv, line 7: \"7\" has 1 cell, but the table has 2 columns.",
          errorOf(() -> contents(table, bytes)));
    }
  }

  @Test
  void surprisesPastTheHeadAreErrors() throws IOException {
    String head = ",a\n" + "123456,1.5\n".repeat(20_000);
    assertEquals(
        "t.csv, line 20002: column 0 holds the id \"x\", but the first ids are whole numbers. Give the read option id-column=0:text.",
        errorOf(() -> contents(open(save("t.csv", head + "x,2\n"), ""))));
    assertEquals(
        "t.csv, line 20002: a quote is not closed. If the cell goes on in the next line, gzip the file, so that one task reads it.",
        errorOf(() -> contents(open(save("t.csv", head + "\"x\ny\",2\n"), ""), 100_000)));
  }

  @Test
  void readsLinesLongerThanItsBuffers() throws IOException {
    String line = "1.5,".repeat(69_999) + "2\r\n";
    CsvFile table = open(save("t.csv", line.repeat(3)), "");
    String row = "1.5 ".repeat(69_999) + "2";
    assertEquals(String.join(" / ", row, row, row), contents(table, 100_000));
  }

  @Test
  void refusesAnEndlessLine() throws IOException {
    byte[] digits = new byte[LineReader.MAX_LINE_BYTES + 1];
    Arrays.fill(digits, (byte) '1');
    Location file = save("t.csv.gz", gzip(digits));
    assertEquals(
        "t.csv.gz, line 1: the line is longer than the limit of 64 MiB. Use .npy or Parquet for rows this wide.",
        errorOf(() -> open(file, "")));
  }

  @Test
  void noticesATruncatedGzip() throws IOException {
    byte[] zipped = gzip("1,2\n3,4\n".getBytes(UTF_8));
    Location file = save("t.csv.gz", Arrays.copyOf(zipped, zipped.length - 12));
    String error = errorOf(() -> MatrixFiles.open(SPARK, path(file.name()), options("")));
    assertTrue(error.startsWith("Cannot read t.csv.gz: "), error);
  }

  @Test
  void randomTablesSurviveEveryDialect() throws IOException {
    Random random = seeded(2);
    for (int trial = 0; trial < trials(500); trial++) {
      String delimiter = List.of(",", ", ", ";", "\t", " ", "   ").get(random.nextInt(6));
      String lineEnd = List.of("\n", "\r\n", "\r", "\n\n").get(random.nextInt(4));
      String quote = random.nextBoolean() ? "\"" : "";
      char mark = delimiter.matches("[;\t]") && random.nextBoolean() ? ',' : '.';
      boolean ids = random.nextBoolean();
      int width = 2 + random.nextInt(5);
      List<String> names = List.of("a", "b", "c", "d", "e", "f").subList(0, width);
      StringBuilder content = new StringBuilder();
      boolean header = random.nextBoolean();
      if (header) {
        content.append(ids ? "name" + delimiter : "").append(String.join(delimiter, names));
      }
      List<String> rows = new ArrayList<>();
      for (int row = random.nextInt(6); row >= 0; row--) {
        double[] values = random.doubles(width, -1e3, 1e3).toArray();
        rows.add((ids ? "r" + row + ": " : "") + numbers(values));
        List<String> cells = new ArrayList<>(ids ? List.of("r" + row) : List.of());
        Arrays.stream(values).forEach(v -> cells.add(Double.toString(v).replace('.', mark)));
        content.append(lineEnd).append(quote);
        content.append(String.join(quote + delimiter + quote, cells)).append(quote);
      }
      assertEquals(
          (header ? names + " " : "") + String.join(" / ", rows),
          contents(open(save("t.csv", content.toString()), ""), 1 + random.nextInt(200)),
          content.toString());
    }
  }

  @Test
  void anyTextComesBackAsTheIdThatWasWritten() throws IOException {
    Random random = seeded(8);
    List<String> pieces =
        List.of(
            "'", "=", "-", "\"", ",", ";", "\t", " ", "\n", "\r", "#", "1", ".", "e", "mar", "NA",
            "sum", "é");
    for (int trial = 0; trial < trials(1_000); trial++) {
      String id =
          random.ints(random.nextInt(5), 0, pieces.size()).mapToObj(pieces::get).collect(joining());
      String content = ",a,b\n" + CsvLabels.cell(CsvLabels.guard(id)) + ",1.5,-2\n";
      assertEquals("[a, b] " + id + ": 1.5 -2", outcome(content.getBytes(UTF_8), "", 99), content);
    }
  }

  @Test
  void damagedFilesAreReadOrRefusedAlikeInAnySplits() throws IOException {
    Random random = seeded(3);
    List<Object[]> seeds = Stream.concat(readable(), unreadable()).map(Arguments::get).toList();
    int refused = 0;
    for (int trial = 0; trial < trials(5_000); trial++) {
      byte[] seed = ((String) seeds.get(random.nextInt(seeds.size()))[0]).getBytes(UTF_8);
      String options = (String) seeds.get(random.nextInt(seeds.size()))[1];
      byte[] content = mutate(seed, random);
      String whole = outcome(content, options, 1000);
      String split = outcome(content, options, 1 + random.nextInt(10));
      if (!split.contains("a quote is not closed")) {
        assertEquals(whole, split, options + " on " + new String(content, UTF_8));
      }
      refused += whole.startsWith("t.csv") ? 1 : 0;
    }
    assertTrue(refused > trials(500) && refused < trials(4_500), refused + " refused");
  }

  private String outcome(byte[] content, String options, int step) throws IOException {
    try {
      CsvFile table = open(save("t.csv", content), options);
      return table.file().splittable() && !table.quotedBreaks()
          ? contents(table, step)
          : contents(table);
    } catch (GemmGridException e) {
      assertTrue(e.getMessage().startsWith("t.csv"), e.getMessage());
      return e.getMessage();
    } catch (RuntimeException e) {
      throw new AssertionError(options + " on " + new String(content, UTF_8), e);
    }
  }

  private static CsvFile open(Location file, String options) throws IOException {
    return CsvFile.open(file, FileFormat.CSV, new ReadOptions(file.name(), options(options)));
  }

  private static String contents(CsvFile table) throws IOException {
    return contents(table, Splits.whole(table.bodyOffset()));
  }

  private static String contents(CsvFile table, int step) throws IOException {
    int count = (int) ((table.file().length() - table.bodyOffset()) / step) + 1;
    return contents(table, new Splits(table.bodyOffset(), step, count));
  }

  private static String contents(CsvFile table, Splits splits) throws IOException {
    List<String> rows = new ArrayList<>();
    for (int split = 0; split < splits.count(); split++) {
      rows.addAll(drain(new CsvRows(table, splits, split), row -> text(table, row)));
    }
    return (table.columnLabels() == null ? "" : table.columnLabels() + " ")
        + String.join(" / ", rows);
  }

  private static String text(CsvFile table, InternalRow row) {
    String values = numbers(row.getArray(0).toDoubleArray());
    if (!table.hasIds()) {
      return values;
    }
    return (table.wholeIds() ? row.getLong(1) + "L" : row.getString(1)) + ": " + values;
  }
}
