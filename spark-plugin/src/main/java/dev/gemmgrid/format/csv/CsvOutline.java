package dev.gemmgrid.format.csv;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.Words;
import dev.gemmgrid.format.csv.CsvLine.Cell;
import dev.gemmgrid.format.csv.CsvLine.Kind;
import dev.gemmgrid.format.mtx.MatrixMarketHeader;
import dev.gemmgrid.format.text.ColumnChooser;
import dev.gemmgrid.format.text.Delimiter;
import dev.gemmgrid.format.text.ReadOptions;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sorts the first lines of a delimited file into titles, a header and rows. The later lines show
 * what a row looks like, and the first line that looks so starts the body. Whatever could be read
 * in two ways is an error that names the option to give.
 */
final class CsvOutline {
  /** NumPy's comments, and Excel's note of the delimiter. */
  private static final Pattern REMARK = Pattern.compile("#+( .*)?|sep=.?");

  private final Location file;
  private final ReadOptions options;
  private final Delimiter delimiter;
  private final List<CsvLine> lines;
  private final int width;
  private final BitSet textColumns = new BitSet();
  private final @Nullable CsvLine header;
  private final List<CsvLine> body;

  CsvOutline(Location file, ReadOptions options, Delimiter delimiter, List<CsvLine> head) {
    this.file = file;
    this.options = options;
    this.delimiter = delimiter;
    // A line of bare delimiters is padding, unless empty cells have been given a meaning.
    boolean keepEmpty = options.missing().isPresent();
    this.lines =
        head.stream()
            .filter(line -> keepEmpty || line.filled() > 0)
            .dropWhile(this::isRemark)
            .toList();
    if (!lines.isEmpty() && MatrixMarketHeader.startsBanner(lines.get(0).cell(0).text())) {
      throw file.error("it is a Matrix Market file, so its name must end in .mtx or .mtx.gz.");
    }
    List<CsvLine> typical = CsvHead.typical(lines);
    if (typical.isEmpty()) {
      throw noNumbers();
    }
    this.width = width(typical);
    List<CsvLine> rows = typical.stream().filter(line -> line.fits(width)).toList();
    for (int column = 0; column < width; column++) {
      textColumns.set(column, isMostlyText(rows, column));
    }
    int firstRow = firstRow();
    int headerIndex = findHeader(firstRow);
    this.header = headerIndex < 0 ? null : lines.get(headerIndex);
    this.body = lines.subList(headerIndex < 0 ? firstRow : headerIndex + 1, lines.size());
    if (body.isEmpty()) {
      throw file.error("it has a header but no rows.");
    }
    checkTitles(lines.subList(0, headerIndex < 0 ? firstRow : headerIndex));
  }

  int width() {
    return width;
  }

  /** How many cells after the table's last column the first row has. They are all empty. */
  int emptyColumns() {
    return Math.max(0, body.get(0).size() - width);
  }

  List<CsvLine> body() {
    return body;
  }

  /** The header, or else the first row. */
  CsvLine top() {
    return header == null ? body.get(0) : header;
  }

  /** A name for each column, or none without a header. */
  List<String> names() {
    if (header == null) {
      return List.of();
    }
    List<String> names = new ArrayList<>();
    if (header.size() < width) {
      names.add("");
    }
    header.texts().stream().limit(width).map(CsvLabels::unguard).forEach(names::add);
    return names;
  }

  /** Whether the first column has no name in the header, or holds nothing like a number. */
  boolean startsWithIds() {
    if (width == 1) {
      return false;
    }
    if (header != null && (header.size() < width || header.cell(0).text().isEmpty())) {
      return true;
    }
    return textColumns.get(0)
        && body.stream().noneMatch(line -> line.cell(0).kind() == Kind.NUMBER)
        && !body.stream().allMatch(line -> CsvLine.resemblesNumber(line.cell(0).text()));
  }

  private boolean isRemark(CsvLine line) {
    boolean namesRowNumbers =
        line.filled() > 1 && line.cell(0).text().equals("#") && !delimiter.equals(Delimiter.BLANKS);
    return line.filled() == 0
        || (options.skipLines().isEmpty()
            && !namesRowNumbers
            && !line.cell(0).quoted()
            && REMARK.matcher(line.cell(0).text()).matches());
  }

  private GemmGridException noNumbers() {
    if (lines.isEmpty()) {
      return file.error("it has no rows.");
    }
    CsvLine last = lines.get(lines.size() - 1);
    return file.error(
        last.number(),
        "there is no number in this line or before it; its cells are %s. If they are cut wrongly, give the read option delimiter; if the table starts further down, skip-lines."
            .formatted(Words.quote(last.texts())));
  }

  /** The commonest number of cells, less any columns at the end that no such line fills. */
  private int width(List<CsvLine> typical) {
    Map<Integer, Long> counts =
        typical.stream().collect(groupingBy(CsvLine::size, LinkedHashMap::new, counting()));
    int size = Collections.max(counts.entrySet(), Map.Entry.comparingByValue()).getKey();
    return lines.stream()
        .filter(line -> line.size() == size)
        .mapToInt(CsvLine::filled)
        .max()
        .orElseThrow();
  }

  private static boolean isMostlyText(List<CsvLine> rows, int column) {
    int lead = 0;
    for (CsvLine row : rows) {
      Kind kind = row.cell(column).kind();
      lead += kind == Kind.TEXT ? 1 : kind == Kind.NUMBER ? -1 : 0;
    }
    return lead > 0;
  }

  /** Whether a line has numbers where rows have them, whatever its length. */
  private boolean isLikeRow(CsvLine line) {
    return line.has(Kind.NUMBER) && strayText(line).findAny().isEmpty();
  }

  /** The line's text in columns where rows have numbers. */
  private Stream<String> strayText(CsvLine line) {
    return IntStream.range(0, line.size())
        .filter(column -> line.cell(column).kind() == Kind.TEXT && !textColumns.get(column))
        .mapToObj(column -> line.cell(column).text());
  }

  private int firstRow() {
    if (options.skipLines().isPresent()) {
      return isLikeRow(lines.get(0)) || !options.header().orElse(true) ? 0 : 1;
    }
    int first =
        IntStream.range(0, lines.size())
            .filter(i -> lines.get(i).fits(width) && isLikeRow(lines.get(i)))
            .findFirst()
            .orElseGet(() -> lines.indexOf(CsvHead.typical(lines).get(0)));
    while (first > 0 && isFaultyRow(first - 1)) {
      first--;
    }
    return first;
  }

  /** Whether a line just above the rows is one of them, with values missing or mistyped. */
  private boolean isFaultyRow(int index) {
    CsvLine line = lines.get(index);
    if (!line.fits(width)) {
      return false;
    }
    boolean full = line.filled() == width;
    if (strayText(line).findAny().isEmpty()) {
      // Text and then nothing is a padded title, unless it is an id whose values are missing.
      return full || !line.has(Kind.TEXT) || options.missing().isPresent();
    }
    boolean followsFullLine =
        index > 0
            && lines.get(index - 1).filled() == width
            && lines.get(index - 1).lastNumber() + 1 == line.number();
    return (followsFullLine && line.has(Kind.NUMBER)) || (full && !options.header().orElse(true));
  }

  /** The index of the header, or -1. */
  private int findHeader(int firstRow) {
    boolean told = options.header().isPresent();
    boolean wanted = options.header().orElse(true);
    if (firstRow > 0) {
      CsvLine above = lines.get(firstRow - 1);
      if (above.filled() == width && wanted) {
        if (!told && !above.cell(0).text().isEmpty()) {
          checkPlainHeader(above);
        }
        return firstRow - 1;
      }
      if (above.size() == width && above.filled() > 1 && wanted && touches(above, firstRow)) {
        if (!told) {
          throw file.error(
              above.number(),
              "this line fills %d of the table's %s. Give the read option header=true if it is the header, or skip-lines=%d if it is a title."
                  .formatted(above.filled(), Words.count(width, "column"), above.lastNumber()));
        }
        return firstRow - 1;
      }
      if (above.size() == width - 1 && wanted && !isLikeRow(above)) {
        checkUnnamedIds(above, lines.get(Math.min(firstRow, lines.size() - 1)));
        return firstRow - 1;
      }
    }
    if (told) {
      return wanted ? firstRow : -1;
    }
    return firstRow < lines.size() && isNumericHeader(firstRow) ? firstRow : -1;
  }

  private boolean touches(CsvLine line, int below) {
    return below < lines.size() && line.lastNumber() + 1 == lines.get(below).number();
  }

  private void checkPlainHeader(CsvLine line) {
    List<String> cells = line.texts().subList(0, width);
    if (line.has(Kind.NUMBER) || cells.stream().allMatch(CsvLine::resemblesNumber)) {
      throw file.error(
          line.number(),
          "%s is not a number, so this line is a header or a faulty row. Correct it, or give the read option header=true."
              .formatted(Words.quote(strayText(line).findFirst().orElse(cells.get(0)))));
    }
  }

  /** R's write.table leaves the first column out of the header, and quotes what is in it. */
  private void checkUnnamedIds(CsvLine names, CsvLine row) {
    if (!textColumns.get(0) && !row.cell(0).quoted() && options.idColumn().isEmpty()) {
      throw file.error(
          names.number(),
          "this line has %s and the rows have %d. Give the read option id-column=0 if it names the columns after the ids, skip-lines=%d if it is a title, or delimiter if the rows are cut wrongly."
              .formatted(Words.count(names.size(), "cell"), width, names.lastNumber()));
    }
  }

  /** Whether a line that could pass for a row is a header whose names are numbers. */
  private boolean isNumericHeader(int index) {
    CsvLine line = lines.get(index);
    List<Cell> cells = line.cells().subList(0, Math.min(width, line.size()));
    if (width == 1 || cells.size() < width) {
      return false;
    }
    if (cells.get(0).text().isEmpty()) {
      if (cells.stream().skip(1).allMatch(c -> c.quoted() || CsvLabels.asWhole(c.text()) != null)) {
        return true;
      }
      throw headerOrRow(line);
    }
    if (index + 1 < lines.size() && countsColumns(line, lines.get(index + 1))) {
      throw headerOrRow(line);
    }
    return false;
  }

  /** Whether a line is like pandas' {@code 0,1,2} or like {@code country,2019,2020}. */
  private boolean countsColumns(CsvLine line, CsvLine below) {
    int from = textColumns.get(0) ? 1 : 0;
    OptionalLong step = step(line, from);
    if (step.isEmpty() || step.equals(step(below, from))) {
      return false;
    }
    boolean onlyFractionsBelow =
        below.texts().stream().skip(from).allMatch(text -> CsvLabels.asWhole(text) == null);
    return (from == 1 || ColumnChooser.arePositions(line.texts()))
        && (width - from > 2 || onlyFractionsBelow || line.cell(from).text().length() == 4);
  }

  /** By how much the cells rise, if they are whole numbers that rise evenly. */
  private OptionalLong step(CsvLine line, int from) {
    List<@Nullable Long> numbers =
        line.texts().stream().limit(width).skip(from).map(CsvLabels::asWhole).toList();
    long step = 0;
    for (int i = 1; i < numbers.size(); i++) {
      Long before = numbers.get(i - 1);
      Long after = numbers.get(i);
      if (before == null || after == null || (i > 1 && after - before != step)) {
        return OptionalLong.empty();
      }
      step = after - before;
    }
    return step > 0 ? OptionalLong.of(step) : OptionalLong.empty();
  }

  /** Fails if a line above the table may be part of it. */
  private void checkTitles(List<CsvLine> titles) {
    int below = top().number();
    for (int i = titles.size() - 1; i >= 0; i--) {
      CsvLine title = titles.get(i);
      boolean attached = title.lastNumber() + 1 == below;
      boolean asWideAsTable = title.filled() == width;
      boolean numeric =
          header == null ? isLikeRow(title) : title.filled() > 1 && !title.has(Kind.TEXT);
      if (numeric || (attached && asWideAsTable) || options.skipLines().isPresent()) {
        throw file.error(
            title.number(),
            "%s does not fit the table of %s that starts in line %d. If it is no part of it, give the read option skip-lines=%d."
                .formatted(
                    Words.quote(String.join(" ", title.texts()).strip()),
                    Words.count(width, "column"),
                    top().number(),
                    top().number() - 1));
      }
      below = attached ? title.number() : 0;
    }
  }

  private GemmGridException headerOrRow(CsvLine line) {
    return file.error(
        line.number(),
        "the cells %s may be a header or a row. Give the read option header=true or header=false."
            .formatted(Words.quote(line.texts())));
  }
}
