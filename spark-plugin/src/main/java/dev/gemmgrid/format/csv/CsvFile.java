package dev.gemmgrid.format.csv;

import dev.gemmgrid.format.common.FileFormat;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.Words;
import dev.gemmgrid.format.text.ColumnChooser;
import dev.gemmgrid.format.text.DecimalMark;
import dev.gemmgrid.format.text.Delimiter;
import dev.gemmgrid.format.text.ReadOptions;
import dev.gemmgrid.format.text.TextFile;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An opened file of delimited text, with every option worked out.
 *
 * @param missing the number for a missing value; null if that is an error
 * @param names of all the file's columns; empty without a header
 * @param idsInferred whether no option named the id column
 * @param preamble the cells of the titles and the header
 * @param standsAlone whether the file was named by itself, and not found in a folder or by a glob
 * @param quotedBreaks whether the head has rows with line breaks inside quotes
 */
public record CsvFile(
    TextFile file,
    Delimiter delimiter,
    DecimalMark decimal,
    @Nullable Double missing,
    int width,
    List<String> names,
    int idColumn,
    boolean wholeIds,
    boolean idsInferred,
    List<Integer> valueColumns,
    List<List<String>> preamble,
    boolean standsAlone,
    long bodyOffset,
    boolean quotedBreaks,
    String description)
    implements Serializable {

  public static CsvFile open(Location location, FileFormat format, ReadOptions options)
      throws IOException {
    TextFile file = TextFile.open(location, options.encoding());
    CsvHead head = new CsvHead(file, options.skipLines().orElse(0));
    Delimiter delimiter = delimiter(head, format, options);
    List<CsvLine> lines = head.lines(delimiter);
    CsvOutline outline = new CsvOutline(location, options, delimiter, lines);
    List<CsvLine> body = outline.body();
    if (format == FileFormat.TSV
        && delimiter.equals(Delimiter.COMMA)
        && outline.width() == 2
        && outline.names().isEmpty()
        && options.delimiter().isEmpty()) {
      throw location.error(
          body.get(0).number(),
          "the comma may part two columns or be a decimal mark. Give the read option delimiter=comma or decimal=comma.");
    }
    List<String> names = outline.names();
    ColumnChooser chooser = new ColumnChooser(location, options, outline.width(), names);
    int idColumn = chooser.idColumn(() -> outline.startsWithIds() ? 0 : ColumnChooser.NO_IDS);
    List<Integer> valueColumns = chooser.valueColumns(idColumn);
    checkNames(location, outline.top(), names, valueColumns);
    DecimalMark decimal =
        options.decimal().orElseGet(() -> head.inferDecimal(delimiter, body, valueColumns));
    List<CsvLine> preamble =
        lines.stream()
            .filter(line -> line.offset() < body.get(0).offset() && line.filled() > 0)
            .toList();
    // Empty lines at the top or below a header may be rows, but not those below a title.
    boolean followsTitle = names.isEmpty() && !preamble.isEmpty();
    int skipped = preamble.isEmpty() ? options.skipLines().orElse(0) : outline.top().number() - 1;

    List<String> description = new ArrayList<>();
    description.add(file.describe(format));
    description.add(delimiter.description());
    if (decimal.symbol() == ',') {
      description.add("decimal comma");
    }
    if (skipped > 0) {
      description.add(Words.count(skipped, "line") + " skipped at the top");
    }
    description.add(names.isEmpty() ? "no header" : "header");
    description.add(chooser.describe(idColumn, valueColumns));
    if (outline.emptyColumns() > 0) {
      description.add(Words.count(outline.emptyColumns(), "empty column") + " at the end left out");
    }
    return new CsvFile(
        file,
        delimiter,
        decimal,
        options.missing().orElse(null),
        outline.width(),
        names,
        idColumn,
        idColumn != ColumnChooser.NO_IDS && !options.textIds() && areWhole(body, idColumn),
        options.idColumn().isEmpty(),
        valueColumns,
        preamble.stream().map(CsvLine::texts).toList(),
        /* standsAlone= */ true,
        followsTitle ? body.get(0).offset() : offsetPast(head, preamble),
        hasQuotedBreaks(body),
        String.join(", ", description));
  }

  /** One file of a table in this layout, which must start with the same titles and header. */
  CsvFile part(Location other, ReadOptions options) throws IOException {
    TextFile text = TextFile.open(other, options.encoding());
    CsvHead head = new CsvHead(text, options.skipLines().orElse(0));
    List<CsvLine> lines = head.lines(delimiter);
    List<CsvLine> top =
        lines.stream().filter(line -> line.filled() > 0).limit(preamble.size()).toList();
    if (!lines.isEmpty() && !top.stream().map(CsvLine::texts).toList().equals(preamble)) {
      throw other.error(
          "it does not start as %s does, with %s. Files that are read together need the same header, and titles that differ need the read option skip-lines."
              .formatted(file.location().name(), Words.quote(preamble.get(preamble.size() - 1))));
    }
    return new CsvFile(
        text,
        delimiter,
        decimal,
        missing,
        width,
        names,
        idColumn,
        wholeIds,
        idsInferred,
        valueColumns,
        preamble,
        /* standsAlone= */ false,
        offsetPast(head, top),
        hasQuotedBreaks(lines),
        description);
  }

  private static long offsetPast(CsvHead head, List<CsvLine> lines) {
    return lines.isEmpty() ? head.offset() : lines.get(lines.size() - 1).end();
  }

  private static boolean hasQuotedBreaks(List<CsvLine> lines) {
    return lines.stream().anyMatch(line -> line.lastNumber() > line.number());
  }

  public boolean hasIds() {
    return idColumn != ColumnChooser.NO_IDS;
  }

  /** Whether its ids stand under no name, as pandas, R and we write a frame's index. */
  boolean hasIndex() {
    return idColumn == 0 && !names.isEmpty() && names.get(0).isEmpty();
  }

  public @Nullable List<String> columnLabels() {
    List<String> labels = labels(names, valueColumns);
    return ColumnChooser.arePositions(labels) ? null : labels;
  }

  private static List<String> labels(List<String> names, List<Integer> columns) {
    return names.isEmpty() ? names : columns.stream().map(names::get).toList();
  }

  private static Delimiter delimiter(CsvHead head, FileFormat format, ReadOptions options)
      throws IOException {
    if (options.delimiter().isPresent()) {
      return options.delimiter().get();
    }
    // A single column shows no delimiter, and its decimal commas must not pass for one.
    boolean decimalComma = options.decimal().equals(Optional.of(DecimalMark.COMMA));
    Delimiter otherwise =
        format == FileFormat.CSV && !decimalComma ? Delimiter.COMMA : Delimiter.TAB;
    Delimiter inferred = head.inferDelimiter(otherwise);
    return decimalComma && inferred.equals(Delimiter.COMMA) ? Delimiter.BLANKS : inferred;
  }

  private static void checkNames(
      Location file, CsvLine header, List<String> names, List<Integer> valueColumns) {
    Set<String> seen = new HashSet<>();
    for (String name : labels(names, valueColumns)) {
      if (!seen.add(name)) {
        throw file.error(
            header.number(),
            "two columns are named %s. Leave one out with the read option columns, or do without names by skip-lines=%d."
                .formatted(Words.quote(name), header.lastNumber()));
      }
    }
  }

  private static boolean areWhole(List<CsvLine> body, int column) {
    return body.stream()
        .filter(line -> column < line.filled())
        .allMatch(line -> CsvLabels.asWhole(line.cell(column).text()) != null);
  }
}
