package dev.gemmgrid.format.csv;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.apache.spark.sql.functions.col;

import dev.gemmgrid.format.common.ByteSink;
import dev.gemmgrid.format.common.DenseRow;
import dev.gemmgrid.format.common.MatrixOutput;
import dev.gemmgrid.format.common.SingleFile;
import dev.gemmgrid.format.text.ColumnChooser;
import java.io.IOException;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;

/** Writes delimited text that reads back as the same matrix with no option given. */
public record CsvWriter(char delimiter, boolean withIds, boolean guardIds, boolean single)
    implements SingleFile.Encoder {
  /** A spreadsheet rounds a longer number. */
  private static final int SPREADSHEET_DIGITS = 15;

  public static Path write(MatrixOutput matrix, char delimiter, SingleFile file) {
    List<String> labels = matrix.columnLabels();
    // An empty first cell is what marks a header whose names could be misread.
    boolean withIds = matrix.hasRowLabels() || (labels != null && !standAlone(labels));
    Dataset<Row> rows = matrix.orderedRows();
    CsvWriter encoder =
        new CsvWriter(
            delimiter,
            withIds,
            CsvLabels.areText(rows.schema().apply(DenseRow.ID).dataType()),
            matrix.singlePrecision());
    Stream<String> names =
        labels != null
            ? labels.stream().map(CsvWriter::name)
            : LongStream.range(0, matrix.numCols()).mapToObj(Long::toString);
    String separator = String.valueOf(delimiter);
    String header =
        withIds || labels != null
            ? names.collect(joining(separator, withIds ? separator : "", "\n"))
            : "";
    return file.write(
        withIds
            ? rows.select(col(DenseRow.VALUES), col(DenseRow.ID).cast("string"))
            : rows.select(DenseRow.VALUES),
        encoder,
        count -> header.getBytes(UTF_8));
  }

  @Override
  public void write(InternalRow row, ByteSink out) throws IOException {
    ArrayData values = row.getArray(0);
    int first = 0;
    if (withIds) {
      String id = row.getUTF8String(1).toString();
      out.text(CsvLabels.cell(guardIds ? CsvLabels.guard(id) : id));
    } else if (countsFromZero(values)) {
      out.text("0.0"); // A line 0,1,2 would pass for the header that pandas writes.
      first = 1;
    }
    for (int i = first; i < values.numElements(); i++) {
      if (withIds || i > 0) {
        out.symbol(delimiter);
      }
      out.number(value(values, i));
    }
    out.symbol('\n');
  }

  private double value(ArrayData values, int index) {
    return single ? values.getFloat(index) : values.getDouble(index);
  }

  private boolean countsFromZero(ArrayData values) {
    for (int i = 0; i < values.numElements(); i++) {
      if (Double.compare(value(values, i), i) != 0) {
        return false;
      }
    }
    return values.numElements() > 1;
  }

  /** Whether a line of these names is plainly a header, and of value columns only. */
  private static boolean standAlone(List<String> labels) {
    return !ColumnChooser.suggestsIds(labels.get(0))
        && labels.stream().allMatch(label -> CsvLine.Kind.of(label) == CsvLine.Kind.TEXT)
        && labels.stream().map(CsvLabels::guard).noneMatch(CsvLine::resemblesNumber);
  }

  private static String name(String label) {
    if (label.length() <= SPREADSHEET_DIGITS && CsvLabels.asWhole(label) != null) {
      return label;
    }
    String guarded = CsvLabels.guard(label);
    return CsvLine.Kind.of(guarded) == CsvLine.Kind.TEXT
        ? CsvLabels.cell(guarded)
        : CsvLabels.quoted(guarded);
  }
}
