package dev.gemmgrid.format.npy;

import dev.gemmgrid.format.common.ByteSink;
import dev.gemmgrid.format.common.DenseRow;
import dev.gemmgrid.format.common.DroppedIds;
import dev.gemmgrid.format.common.MatrixOutput;
import dev.gemmgrid.format.common.SingleFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;

/** Writes a little-endian {@code .npy} file in C order. */
public record NpyWriter(NpyType type) implements SingleFile.Encoder {

  public static NpyType typeOf(MatrixOutput matrix) {
    return matrix.singlePrecision() ? NpyType.FLOAT32 : NpyType.FLOAT64;
  }

  public static Path write(MatrixOutput matrix, SingleFile file) {
    NpyType type = typeOf(matrix);
    DroppedIds dropped = matrix.droppedIds();
    return file.write(
        matrix.orderedRows().select(DenseRow.VALUES),
        new NpyWriter(type),
        count -> NpyHeader.encode(type, count, matrix.numCols(), dropped));
  }

  @Override
  public void write(InternalRow row, ByteSink out) throws IOException {
    ArrayData values = row.getArray(0);
    ByteBuffer bytes =
        ByteBuffer.allocate(values.numElements() * type.bytes()).order(ByteOrder.LITTLE_ENDIAN);
    if (type == NpyType.FLOAT32) {
      bytes.asFloatBuffer().put(values.toFloatArray());
    } else {
      bytes.asDoubleBuffer().put(values.toDoubleArray());
    }
    out.bytes(bytes.array());
  }
}
