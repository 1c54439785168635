package dev.gemmgrid.runtime.pack;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.axis.Axis;
import dev.gemmgrid.runtime.spark.RecordShuffle;
import dev.gemmgrid.runtime.spark.TaskRdd;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** Rows that tasks compute as arrays of doubles, which they may reuse. */
public final class ComputedRows {
  private ComputedRows() {}

  /** Rows that count by position, in the order of the tasks, and are stored as {@code type}. */
  public static <I extends Serializable> PackInput of(
      SparkContext context,
      List<TaskRdd.Task<I>> tasks,
      List<RecordShuffle> shuffles,
      TaskRdd.Work<I, double[]> work,
      ElementType type,
      int width) {
    JavaRDD<InternalRow> rows =
        new TaskRdd<>(context, "computed rows", tasks, shuffles, double[].class, work)
            .toJavaRDD()
            .map(values -> new GenericInternalRow(new Object[] {values}));
    return new PackInput(
        rows.rdd(), partition -> new Cursor(partition, type), type, null, Axis.positions(width));
  }

  private static final class Cursor implements RowCursor {
    private final Iterator<InternalRow> rows;
    private final ElementType type;
    private double[] values = new double[0];

    Cursor(Iterator<InternalRow> rows, ElementType type) {
      this.rows = rows;
      this.type = type;
    }

    @Override
    public @Nullable InternalRow next() {
      if (!rows.hasNext()) {
        return null;
      }
      var row = (GenericInternalRow) rows.next();
      values = (double[]) row.values()[0];
      return row;
    }

    @Override
    public int width() {
      return values.length;
    }

    @Override
    public void copyTo(byte[] slab, int offset) {
      long start = Platform.BYTE_ARRAY_OFFSET + (long) offset;
      if (type == ElementType.FP64) {
        long bytes = (long) values.length * Double.BYTES;
        Platform.copyMemory(values, Platform.DOUBLE_ARRAY_OFFSET, slab, start, bytes);
        return;
      }
      for (int col = 0; col < values.length; col++) {
        float narrow = (float) values[col];
        if (Float.isInfinite(narrow) && Double.isFinite(values[col])) {
          throw new BadRowException("would hold " + values[col] + ", which overflows a float");
        }
        Platform.putFloat(slab, start + (long) col * Float.BYTES, narrow);
      }
    }
  }
}
