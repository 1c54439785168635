package dev.gemmgrid.format.mtx;

import dev.gemmgrid.format.common.DenseRow;
import dev.gemmgrid.format.common.FileFormat;
import dev.gemmgrid.format.common.InputFile;
import dev.gemmgrid.format.common.Listing;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.MatrixInput;
import dev.gemmgrid.format.common.RowReader;
import dev.gemmgrid.format.common.Scan;
import dev.gemmgrid.format.common.ValueRules;
import dev.gemmgrid.format.common.Words;
import dev.gemmgrid.format.text.LineReader;
import dev.gemmgrid.format.text.ReadOptions;
import dev.gemmgrid.format.text.Splits;
import dev.gemmgrid.format.text.TextFile;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** An opened Matrix Market file. */
public record MatrixMarketFile(TextFile file, MatrixMarketHeader header) implements Serializable {
  private static final int TRUSTED_ROWS = 1 << 20;

  public static MatrixMarketFile open(Location location, ReadOptions options) throws IOException {
    options.allowOnly(FileFormat.MATRIX_MARKET, "encoding");
    TextFile file = TextFile.open(location, options.encoding());
    MatrixMarketHeader header = MatrixMarketHeader.read(file);
    if (!header.coordinate() && header.stored() > file.maxCharacters()) {
      throw location.error(
          "the size line declares %s, but the file has only %s. It may be truncated."
              .formatted(
                  Words.count(header.stored(), "value"), Words.count(file.length(), "byte")));
    }
    return new MatrixMarketFile(file, header);
  }

  public static MatrixInput open(SparkSession session, Listing.Files listing, ReadOptions options)
      throws IOException {
    if (listing.files().size() > 1) {
      throw listing.location().error("it holds several Matrix Market files. Name one of them.");
    }
    InputFile only = listing.files().get(0);
    return open(only.location(), options).input(session, only);
  }

  private MatrixInput input(SparkSession session, InputFile source) {
    Splits splits = Splits.of(session, file, header.bodyOffset(), file.length());
    long[] linesBefore = linesBefore(session, splits);
    StructType schema =
        byColumns() ? DenseRow.schema(DataTypes.DoubleType) : MatrixMarketEntries.SCHEMA;
    Scan.Opener opener =
        split -> reader(splits.start(split), linesBefore[split], linesBefore[split + 1]);
    Dataset<Row> data =
        Scan.dataFrame(session, List.of(new Scan.Part(source, splits.count(), opener)), schema);
    List<InputFile> files = List.of(source);
    String description = file.describe(FileFormat.MATRIX_MARKET) + ", " + header.description();
    return byColumns()
        ? new MatrixInput.Rows(
            data,
            null,
            MatrixInput.RowIds.KEYS,
            List.of(DenseRow.VALUES),
            ValueRules.NONE,
            true,
            header.droppedIds(),
            description,
            files,
            List.of())
        : new MatrixInput.Entries(
            data, header.numRows(), header.numCols(), header.droppedIds(), description, files);
  }

  /** Reads the data lines from number {@code first}, the next at {@code offset}, to {@code end}. */
  public RowReader reader(long offset, long first, long end) throws IOException {
    MatrixMarketLines lines = new MatrixMarketLines(file, header, offset, first);
    return byColumns()
        ? new MatrixMarketColumns(header, lines, end)
        : new MatrixMarketEntries(header, lines, end);
  }

  public long countDataLines(long from, long to) {
    try (LineReader lines = file.lines(from, to)) {
      long count = 0;
      while (MatrixMarketHeader.nextDataLine(lines)) {
        count++;
      }
      return count;
    } catch (IOException e) {
      throw file.location().cannotRead(e);
    }
  }

  private boolean byColumns() {
    return !header.coordinate() && !header.mirrored();
  }

  /**
   * How many data lines come before each split, from a quick pass that parses nothing. That places
   * an array's values, and lets the last split notice lines that are missing.
   */
  private long[] linesBefore(SparkSession session, Splits splits) {
    long[] before = new long[splits.count() + 1];
    // Tasks allocate a column before they read it, so a long one must be known to be there.
    boolean countsAll = byColumns() && header.numRows() > TRUSTED_ROWS;
    int counted = countsAll ? splits.count() : splits.count() - 1;
    if (counted > 0) {
      List<Long> counts =
          Scan.tasks(session, counted)
              .map(split -> countDataLines(splits.start(split), splits.end(split)))
              .collect();
      for (int split = 0; split < counts.size(); split++) {
        before[split + 1] = before[split] + counts.get(split);
      }
    }
    if (countsAll && before[counted] < header.stored()) {
      throw header.truncated(file, before[counted]);
    }
    before[splits.count()] = Long.MAX_VALUE;
    return before;
  }
}
