package dev.gemmgrid.io;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.Serializable;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Locale;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** An opened {@code .npy} file: a sequence of vectors, which are columns in Fortran order. */
record NpyFile(Location location, NpyHeader header) implements Serializable {

  static NpyFile open(Location location, ReadOptions options) throws IOException {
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

  MatrixInput input(SparkSession session) {
    Splits splits = Splits.of(session, 0, vectorCount(), vectorBytes());
    Dataset<Row> data =
        Scan.dataFrame(
            session,
            location,
            splits.count(),
            DenseRow.schema(header.type().sparkType()),
            split -> reader(splits.start(split), splits.end(split)));
    String description = "NumPy, " + contents() + (header.fortranOrder() ? ", Fortran order" : "");
    return new MatrixInput.Rows(
        data, null, List.of(DenseRow.VALUES), null, header.fortranOrder(), description);
  }

  /** Reads the vectors from {@code first} to before {@code end}. */
  RowReader reader(long first, long end) throws IOException {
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
    private final boolean single = type.sparkType().equals(DataTypes.FloatType);
    private final boolean verbatim =
        (type == NpyType.FLOAT32 || type == NpyType.FLOAT64)
            && header.order().equals(ByteOrder.nativeOrder());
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
        if (single) {
          vector.values().setFloat(i, (float) type.read(numbers));
        } else {
          vector.values().setDouble(i, type.read(numbers));
        }
      }
      return vector.row();
    }

    @Override
    public void close() throws IOException {
      in.close();
    }
  }
}
