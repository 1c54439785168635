package dev.gemmgrid.sql;

import dev.gemmgrid.GridMatrix;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.mllib.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * A matrix for NumPy: its rows in order, as blocks of little-endian bytes. There is at least one.
 */
final class CellBlocks implements Iterator<Row> {
  static final StructType SCHEMA =
      new StructType()
          .add("is_float", DataTypes.BooleanType, false)
          .add("cells", DataTypes.BinaryType, false);

  private static final long BLOCK_CELLS = 1 << 17;

  private final Iterator<double[]> rows;
  private final long cols;
  private final boolean isFloat;
  private boolean hasBegun;

  private CellBlocks(Iterator<double[]> rows, long cols, boolean isFloat) {
    this.rows = rows;
    this.cols = cols;
    this.isFloat = isFloat;
  }

  /** Of the top left corner, which lies within the matrix. */
  static Dataset<Row> of(
      SparkSession session, GridMatrix matrix, boolean isFloat, long rows, long cols) {
    double blocks = (double) rows * cols / BLOCK_CELLS;
    JavaRDD<double[]> inOrder;
    if (blocks > 1 && rows == matrix.numRows() && cols == matrix.numCols()) {
      inOrder = matrix.toRowMatrix().rows().toJavaRDD().map(Vector::toArray);
    } else {
      double[][] corner = matrix.toLocal(clamped(rows), clamped(cols));
      inOrder =
          JavaSparkContext.fromSparkContext(session.sparkContext())
              .parallelize(List.of(corner), 1 + (int) blocks);
    }
    return session.createDataFrame(
        inOrder.mapPartitions(part -> new CellBlocks(part, cols, isFloat)), SCHEMA);
  }

  @Override
  public boolean hasNext() {
    return !hasBegun || rows.hasNext();
  }

  @Override
  public Row next() {
    hasBegun = true;
    long most = Math.max(1, BLOCK_CELLS / Math.max(1, cols));
    int bytes = Math.toIntExact(most * cols * (isFloat ? Float.BYTES : Double.BYTES));
    ByteBuffer block = ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
    for (long taken = 0; taken < most && rows.hasNext(); taken++) {
      for (double cell : rows.next()) {
        if (isFloat) {
          block.putFloat((float) cell);
        } else {
          block.putDouble(cell);
        }
      }
    }
    byte[] filled = new byte[block.position()];
    block.get(0, filled);
    return RowFactory.create(isFloat, filled);
  }

  private static int clamped(long size) {
    return (int) Math.min(size, Integer.MAX_VALUE);
  }
}
