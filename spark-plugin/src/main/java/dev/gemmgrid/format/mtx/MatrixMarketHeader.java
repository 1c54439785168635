package dev.gemmgrid.format.mtx;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.format.common.DenseRow;
import dev.gemmgrid.format.common.DroppedIds;
import dev.gemmgrid.format.common.Words;
import dev.gemmgrid.format.text.LineReader;
import dev.gemmgrid.format.text.TextFile;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;

/**
 * The banner and the size line of a Matrix Market file.
 *
 * @param coordinate whether lines are entries with indices, not an array's values column by column
 * @param stored how many data lines there must be
 * @param bodyOffset where they start
 */
public record MatrixMarketHeader(
    boolean coordinate,
    String field,
    String symmetry,
    long numRows,
    long numCols,
    long stored,
    DroppedIds droppedIds,
    long bodyOffset)
    implements Serializable {

  private static final long MAX_BYTES = 16 << 20;

  /** Indices are parsed as doubles, which hold every whole number up to here and beyond. */
  private static final long MAX_SIDE = 1_000_000_000_000_000L;

  static MatrixMarketHeader read(TextFile file) throws IOException {
    try (LineReader lines = file.lines(0, MAX_BYTES)) {
      do {
        if (!lines.next()) {
          throw file.location().error("the file is empty.");
        }
      } while (lines.firstSymbol() < 0);
      List<String> banner = words(lines);
      if (banner.size() != 5 || !startsBanner(banner.get(0))) {
        throw lines.error(
            "expected a banner such as \"%%MatrixMarket matrix coordinate real general\", but found "
                + Words.quote(lines.text())
                + ".");
      }
      if (banner.get(3).equals("complex")) {
        throw lines.error("the field is complex, and only real matrices can be read.");
      }
      expect(lines, "object", banner.get(1), "matrix");
      expect(lines, "format", banner.get(2), "coordinate", "array");
      expect(
          lines,
          "field",
          banner.get(3),
          "real",
          "double",
          "integer",
          "unsigned-integer",
          "pattern");
      expect(
          lines, "symmetry", banner.get(4), "general", "symmetric", "skew-symmetric", "hermitian");
      boolean coordinate = banner.get(2).equals("coordinate");
      if (!coordinate && banner.get(3).equals("pattern")) {
        throw lines.error("an array cannot have the field pattern.");
      }
      // Our comment, if there is one, follows the banner.
      boolean hasLine = lines.next();
      boolean isData = hasLine && isDataLine(lines);
      DroppedIds dropped = hasLine && !isData ? DroppedIds.in(lines.text()) : DroppedIds.NONE;
      if (!isData && !nextDataLine(lines)) {
        throw file.location()
            .error("no size line follows the banner within %d MiB.".formatted(MAX_BYTES >> 20));
      }
      return withSizes(lines, coordinate, banner.get(3), banner.get(4), dropped);
    }
  }

  public static boolean startsBanner(String text) {
    return text.matches("(?is)%%?matrixmarket(\\s.*)?");
  }

  /** Moves to the next line that is neither blank nor a comment, if there is one. */
  static boolean nextDataLine(LineReader lines) throws IOException {
    while (lines.next()) {
      if (isDataLine(lines)) {
        return true;
      }
    }
    return false;
  }

  private static boolean isDataLine(LineReader line) {
    int first = line.firstSymbol();
    return first >= 0 && first != '%';
  }

  boolean pattern() {
    return field.equals("pattern");
  }

  /** Whether each entry off the diagonal also stands for its mirror image. */
  boolean mirrored() {
    return !symmetry.equals("general");
  }

  boolean skew() {
    return symmetry.equals("skew-symmetric");
  }

  /** What a data line holds, for messages. */
  String item() {
    return coordinate ? "entry" : "value";
  }

  GemmGridException truncated(TextFile file, long found) {
    return file.location()
        .error(
            "the size line declares %s, but the file ends after %d. It may be truncated."
                .formatted(Words.count(stored, item()), found));
  }

  String description() {
    return "%s %s %s, %s, %s"
        .formatted(
            coordinate ? "coordinate" : "array",
            field,
            symmetry,
            Words.shape(numRows, numCols),
            Words.count(stored, "stored " + item()));
  }

  private static MatrixMarketHeader withSizes(
      LineReader line, boolean coordinate, String field, String symmetry, DroppedIds dropped) {
    List<String> sizes = words(line);
    if (sizes.size() != (coordinate ? 3 : 2)
        || !sizes.stream().allMatch(size -> size.matches("\\d{1,18}"))) {
      throw line.error(
          "expected the numbers of %s, but found %s."
              .formatted(
                  coordinate ? "rows, columns and entries" : "rows and columns",
                  Words.quote(line.text())));
    }
    long rows = Long.parseLong(sizes.get(0));
    long cols = Long.parseLong(sizes.get(1));
    String shape = Words.shape(rows, cols);
    if (rows == 0 || cols == 0) {
      throw line.error("a matrix of " + shape + " holds no numbers.");
    }
    if (!symmetry.equals("general") && rows != cols) {
      throw line.error("a %s matrix must be square, but this is %s.".formatted(symmetry, shape));
    }
    long mostRows = coordinate ? MAX_SIDE : DenseRow.MAX_LENGTH;
    long mostCols = coordinate ? MAX_SIDE : Integer.MAX_VALUE;
    if (rows > mostRows || cols > mostCols) {
      throw line.error(
          "a matrix of %s is past this format's limit of %s."
              .formatted(shape, Words.shape(mostRows, mostCols)));
    }
    long stored =
        coordinate
            ? Long.parseLong(sizes.get(2))
            : switch (symmetry) {
              case "general" -> rows * cols;
              case "skew-symmetric" -> rows * (rows - 1) / 2;
              default -> rows * (rows + 1) / 2;
            };
    return new MatrixMarketHeader(
        coordinate, field, symmetry, rows, cols, stored, dropped, line.nextOffset());
  }

  private static List<String> words(LineReader line) {
    return List.of(line.text().strip().toLowerCase(Locale.ROOT).split("\\s+", 6));
  }

  private static void expect(LineReader line, String role, String word, String... known) {
    if (!List.of(known).contains(word)) {
      throw line.error(
          "the banner's %s is %s, which is not one of: %s."
              .formatted(role, Words.quote(word), String.join(", ", known)));
    }
  }
}
