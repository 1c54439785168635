package dev.gemmgrid.format.npy;

import dev.gemmgrid.format.common.DenseRow;
import dev.gemmgrid.format.common.FileFormat;
import dev.gemmgrid.format.common.InputFile;
import dev.gemmgrid.format.common.Listing;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.MatrixInput;
import dev.gemmgrid.format.common.Parallel;
import dev.gemmgrid.format.common.RawRows;
import dev.gemmgrid.format.common.RowReader;
import dev.gemmgrid.format.common.Scan;
import dev.gemmgrid.format.common.ValueRules;
import dev.gemmgrid.format.common.Words;
import dev.gemmgrid.format.text.ReadOptions;
import dev.gemmgrid.format.text.Splits;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.Serializable;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/** An opened {@code .npy} file: a sequence of vectors, which are columns in Fortran order. */
public record NpyFile(Location location, NpyHeader header) implements Serializable {

  public static NpyFile open(Location location, ReadOptions options) throws IOException {
    options.allowOnly(FileFormat.NPY);
    NpyHeader header = NpyHeader.read(location);
    NpyFile file = new NpyFile(location, header);
    long found =
        location.fileSystem().getFileStatus(location.path()).getLen() - header.dataOffset();
    BigInteger needed =
        BigInteger.valueOf(header.numRows())
            .multiply(BigInteger.valueOf(header.numCols() * header.type().bytes()));
    if (!needed.equals(BigInteger.valueOf(found))) {
      throw location.error(
          String.format(
              Locale.ROOT,
              "%s takes %,d bytes, but %,d follow the header. It may %s.",
              file.contents(),
              needed,
              found,
              needed.doubleValue() > (double) found ? "be truncated" : "hold several arrays"));
    }
    if (file.vectorLength() > DenseRow.MAX_LENGTH) {
      throw location.error(
          "%s is stored in runs longer than the limit of %s. Save it in the other order."
              .formatted(file.contents(), Words.count(DenseRow.MAX_LENGTH, "number")));
    }
    return file;
  }

  /** Several files are stacked, each below the one before. */
  public static MatrixInput open(SparkSession session, Listing.Files listing, ReadOptions options)
      throws IOException {
    List<InputFile> files = listing.files();
    List<NpyFile> arrays = Parallel.map(files, file -> open(file.location(), options));
    NpyFile first = arrays.get(0);
    long bytes = listing.bytes();
    List<Scan.Part> parts = new ArrayList<>();
    List<RawRows> raw = new ArrayList<>();
    for (int index = 0; index < files.size(); index++) {
      NpyFile array = arrays.get(index);
      if (index > 0 && !array.fitsBelow(first)) {
        throw listing
            .location()
            .error(
                "%s (%s) cannot be stacked below %s (%s). The arrays must be in C order, and agree in their type and their number of columns."
                    .formatted(
                        array.location.name(),
                        array.describe(),
                        first.location.name(),
                        first.describe()));
      }
      Splits splits = Splits.of(session, 0, array.vectorCount(), array.vectorBytes(), bytes);
      parts.add(
          new Scan.Part(
              files.get(index),
              splits.count(),
              split -> array.reader(splits.start(split), splits.end(split))));
      for (int split = 0; split < splits.count(); split++) {
        raw.add(array.rawRows(files.get(index), splits.start(split), splits.end(split)));
      }
    }
    return new MatrixInput.Rows(
        Scan.dataFrame(session, parts, DenseRow.schema(first.header.type().sparkType())),
        null,
        MatrixInput.RowIds.KEYS,
        List.of(DenseRow.VALUES),
        new ValueRules(null, Map.of(DenseRow.VALUES, first.header.type().numbers()), false),
        first.header.fortranOrder(),
        first.header.droppedIds(),
        "NumPy, "
            + first.describe()
            + (files.size() > 1 ? " in the first file" : "")
            + listing.describeOrder(),
        files,
        arrays.stream().allMatch(NpyFile::isRaw) ? raw : List.of());
  }

  private boolean fitsBelow(NpyFile above) {
    return !header.fortranOrder()
        && !above.header.fortranOrder()
        && header.numCols() == above.header.numCols()
        && header.type() == above.header.type();
  }

  private String describe() {
    return contents() + (header.fortranOrder() ? ", Fortran order" : "");
  }

  /** Reads the vectors from {@code first} to before {@code end}. */
  public RowReader reader(long first, long end) throws IOException {
    FSDataInputStream in = location.open();
    try {
      in.seek(header.dataOffset() + first * vectorBytes());
    } catch (IOException e) {
      in.close();
      throw e;
    }
    return new Vectors(
        new DataInputStream(new BufferedInputStream(in, 1 << 16)),
        Math.min(end, vectorCount()) - first);
  }

  private RawRows rawRows(InputFile file, long first, long end) {
    return new RawRows(
        file,
        header.dataOffset() + first * vectorBytes(),
        Math.min(end, vectorCount()) - first,
        (int) vectorLength(),
        header.type().numbers());
  }

  private boolean isRaw() {
    return isVerbatim() && vectorBytes() > 0 && "file".equals(location.path().toUri().getScheme());
  }

  /** Whether its bytes are those that memory would hold. */
  private boolean isVerbatim() {
    NpyType type = header.type();
    return type.keepsBits()
        && (type.bytes() == 1 || header.order().equals(ByteOrder.nativeOrder()));
  }

  private String contents() {
    return Words.shape(header.numRows(), header.numCols()) + " " + header.type().title();
  }

  private long vectorCount() {
    return header.fortranOrder() ? header.numCols() : header.numRows();
  }

  private long vectorLength() {
    return header.fortranOrder() ? header.numRows() : header.numCols();
  }

  private long vectorBytes() {
    return vectorLength() * header.type().bytes();
  }

  private final class Vectors implements RowReader {
    private final NpyType type = header.type();
    private final DenseRow vector = new DenseRow((int) vectorLength(), type.sparkType());
    private final boolean verbatim = isVerbatim();
    private final byte[] encoded = new byte[verbatim ? 0 : (int) vectorBytes()];
    private final DataInputStream in;
    private long left;

    Vectors(DataInputStream in, long count) {
      this.in = in;
      this.left = count;
    }

    @Override
    public @Nullable InternalRow next() throws IOException {
      if (left-- <= 0) {
        return null;
      }
      if (verbatim) {
        vector.readFrom(in);
        return vector.row();
      }
      in.readFully(encoded);
      ByteBuffer numbers = ByteBuffer.wrap(encoded).order(header.order());
      for (int i = 0; numbers.hasRemaining(); i++) {
        type.read(numbers, vector.values(), i);
      }
      return vector.row();
    }

    @Override
    public void close() throws IOException {
      in.close();
    }
  }
}
