package dev.gemmgrid.format.csv;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.format.common.Words;
import dev.gemmgrid.format.csv.CsvLine.Cell;
import dev.gemmgrid.format.csv.CsvLine.Kind;
import dev.gemmgrid.format.text.CellScanner;
import dev.gemmgrid.format.text.DecimalMark;
import dev.gemmgrid.format.text.Delimiter;
import dev.gemmgrid.format.text.LineReader;
import dev.gemmgrid.format.text.NumberParser;
import dev.gemmgrid.format.text.TextFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** The first lines of a delimited file, which show its delimiter and decimal mark. */
final class CsvHead {
  static final int MAX_COLUMNS = 1 << 21;
  private static final int ENOUGH_BYTES = 128 << 10;
  private static final int ENOUGH_LINES = 8;
  private static final int MAX_BYTES = 8 << 20;
  private static final int TYPICAL_LINES = 20;

  private static final Predicate<String> COUNT =
      Pattern.compile("-?[1-9]\\d{0,2}").asMatchPredicate();

  private final TextFile file;
  private final int skipped;
  private final long offset;
  private final long end;
  private final boolean[] occurs = new boolean[256];

  CsvHead(TextFile file, int skipped) throws IOException {
    this.file = file;
    this.skipped = skipped;
    try (LineReader lines = file.lines(0, TextFile.END)) {
      int toSkip = skipped;
      while (toSkip > 0 && lines.next()) {
        toSkip--;
      }
      offset = lines.nextOffset();
      int count = 0;
      while (!isEnough(lines.nextOffset() - offset, count) && lines.next()) {
        for (int at = lines.start(); at < lines.end(); at++) {
          occurs[lines.buffer()[at] & 0xff] = true;
        }
        count += lines.firstSymbol() < 0 ? 0 : 1;
      }
      end = lines.nextOffset();
    }
  }

  /** Past the lines that were to be skipped. */
  long offset() {
    return offset;
  }

  /** The last lines that hold a number: they are the least likely to be titles. */
  static List<CsvLine> typical(List<CsvLine> lines) {
    List<CsvLine> numeric = lines.stream().filter(line -> line.has(Kind.NUMBER)).toList();
    return numeric.subList(Math.max(0, numeric.size() - TYPICAL_LINES), numeric.size());
  }

  /** The delimiter that parts the most lines into cells with a number among them. */
  Delimiter inferDelimiter(Delimiter otherwise) throws IOException {
    Delimiter best = otherwise;
    long mostVotes = 0;
    for (Delimiter candidate : Delimiter.USUAL) {
      long votes =
          occurs[candidate.symbol()]
              ? typical(lines(candidate)).stream().filter(line -> line.size() > 1).count()
              : 0;
      if (votes > mostVotes) {
        best = candidate;
        mostVotes = votes;
      }
    }
    return best;
  }

  /** The mark that some number proves, or else the one that goes with the delimiter. */
  DecimalMark inferDecimal(Delimiter delimiter, List<CsvLine> body, List<Integer> columns) {
    Optional<DecimalMark> proved =
        body.stream()
            .flatMap(line -> numbers(line, columns).stream())
            .flatMap(number -> DecimalMark.provedBy(number).stream())
            .findFirst();
    if (proved.isPresent()) {
      return proved.get();
    }
    DecimalMark usual = new DecimalMark(delimiter.equals(Delimiter.SEMICOLON) ? ',' : '.', false);
    for (CsvLine line : body) {
      for (String number : numbers(line, columns)) {
        if (!usual.parse(number, new NumberParser(usual.symbol()))) {
          throw fractionOrThousands(line, number);
        }
      }
    }
    if (!delimiter.equals(Delimiter.COMMA)) {
      columns.forEach(column -> checkNotGrouped(body, List.of(column)));
    }
    return usual;
  }

  /** In one column, 4 and 2.500 look like counts. Fractions of fixed length would have 4.000. */
  private void checkNotGrouped(List<CsvLine> body, List<Integer> column) {
    if (body.stream().flatMap(line -> numbers(line, column).stream()).noneMatch(COUNT)) {
      return;
    }
    for (CsvLine line : body) {
      for (String number : numbers(line, column)) {
        if (number.contains(".") || number.contains(",")) {
          throw fractionOrThousands(line, number);
        }
      }
    }
  }

  private GemmGridException fractionOrThousands(CsvLine line, String number) {
    return file.location()
        .error(
            line.number(),
            Words.quote(number)
                + " may be a fraction or have a thousands separator. Give the read option decimal=point or decimal=comma.");
  }

  /** The lines that are not blank. */
  List<CsvLine> lines(Delimiter delimiter) throws IOException {
    List<CsvLine> lines = new ArrayList<>();
    CellScanner scanner = new CellScanner(delimiter, file);
    try (LineReader reader = file.lines(offset, end)) {
      int number = skipped;
      while (reader.next()) {
        int first = ++number;
        while (endsInQuotes(scanner, reader)
            && number - first < CellScanner.MAX_QUOTED_BREAKS
            && reader.nextOffset() < end
            && reader.extend()) {
          number++;
        }
        List<Cell> cells = cells(scanner, reader);
        if (!cells.isEmpty()) {
          lines.add(new CsvLine(first, number, reader.offset(), reader.nextOffset(), cells));
        }
      }
    }
    return lines;
  }

  private static boolean isEnough(long size, int lines) {
    return (size >= ENOUGH_BYTES && lines >= ENOUGH_LINES)
        || (size >= MAX_BYTES && lines >= 2)
        || size >= LineReader.MAX_LINE_BYTES;
  }

  private static List<String> numbers(CsvLine line, List<Integer> columns) {
    return columns.stream()
        .filter(column -> column < line.size() && line.cell(column).kind() == Kind.NUMBER)
        .map(column -> line.cell(column).text().strip())
        .toList();
  }

  /** Keeps no cell, so that a line with too many is refused in little memory. */
  private static boolean endsInQuotes(CellScanner scanner, LineReader line) {
    scanner.reset(line);
    for (int count = 0; scanner.next(); count++) {
      if (count == MAX_COLUMNS) {
        throw line.error(
            "the line has more than the limit of %s. Use .npy or Parquet for rows this wide."
                .formatted(Words.count(MAX_COLUMNS, "cell")));
      }
    }
    return scanner.unclosed();
  }

  private static List<Cell> cells(CellScanner scanner, LineReader line) {
    List<Cell> cells = new ArrayList<>();
    scanner.reset(line);
    while (scanner.next()) {
      String text = scanner.text();
      cells.add(new Cell(text, scanner.quoted(), Kind.of(text)));
    }
    return cells;
  }
}
