package dev.gemmgrid.source.parquet;

import dev.gemmgrid.program.ElementType;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.execution.SQLExecutionRDD;
import org.apache.spark.sql.execution.vectorized.OnHeapColumnVector;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Takes rows straight from the batches of Spark's vectorized reader. Spark's own conversion to rows
 * would move each value by itself.
 */
final class BatchRows implements Iterator<InternalRow> {
  private static final @Nullable VarHandle DOUBLES = storage("doubleData", double[].class);
  private static final @Nullable VarHandle FLOATS = storage("floatData", float[].class);

  private final Iterator<ColumnarBatch> batches;
  private final ElementType type;
  private final int valuesOrdinal;
  private final int idOrdinal;
  private final @Nullable DataType idType;
  private final FlatRow flat;
  private ColumnarBatch batch = new ColumnarBatch(new ColumnVector[0], 0);
  private int size;
  private int position;

  private BatchRows(
      Iterator<ColumnarBatch> batches,
      ElementType type,
      int valuesOrdinal,
      int idOrdinal,
      @Nullable DataType idType) {
    this.batches = batches;
    this.type = type;
    this.valuesOrdinal = valuesOrdinal;
    this.idOrdinal = idOrdinal;
    this.idType = idType;
    this.flat = new FlatRow(type);
  }

  /** For a plan that {@link PlainScan#hasBatches}, of an array and perhaps an id. */
  static RDD<InternalRow> of(PlainScan plan, ElementType type) {
    int values = plan.columns().get(0).ordinal();
    int id = plan.columns().size() > 1 ? plan.columns().get(1).ordinal() : -1;
    DataType idType = id < 0 ? null : plan.scan().schema().fields()[id].dataType();
    RDD<InternalRow> rows =
        plan.scan()
            .executeColumnar()
            .toJavaRDD()
            .<InternalRow>mapPartitions(part -> new BatchRows(part, type, values, id, idType))
            .rdd();
    return new SQLExecutionRDD(rows, plan.scan().relation().sparkSession().sessionState().conf());
  }

  @Override
  public boolean hasNext() {
    while (position == size && batches.hasNext()) {
      batch = batches.next();
      size = batch.numRows();
      position = 0;
    }
    return position < size;
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    int row = position++;
    Object id =
        idType == null || batch.column(idOrdinal).isNullAt(row)
            ? null
            : batch.getRow(row).get(idOrdinal, idType);
    ColumnVector column = batch.column(valuesOrdinal);
    if (column.isNullAt(row)) {
      return new GenericInternalRow(new Object[] {null, id});
    }
    if (!(column instanceof WritableColumnVector lists) || lists.arrayData().hasNull()) {
      return new GenericInternalRow(new Object[] {column.getArray(row), id});
    }
    pointTo(lists.arrayData(), lists.getArrayOffset(row), lists.getArrayLength(row));
    flat.update(0, id);
    return flat;
  }

  private void pointTo(WritableColumnVector values, int first, int count) {
    boolean doubles = type == ElementType.FP64;
    long start = doubles ? Platform.DOUBLE_ARRAY_OFFSET : Platform.FLOAT_ARRAY_OFFSET;
    VarHandle storage = doubles ? DOUBLES : FLOATS;
    if (storage != null && values instanceof OnHeapColumnVector onHeap && !values.hasDictionary()) {
      flat.pointTo((Object) storage.get(onHeap), start + (long) first * type.bytes(), count);
    } else {
      flat.pointTo(
          doubles ? values.getDoubles(first, count) : values.getFloats(first, count), start, count);
    }
  }

  /** A vector's public methods would allocate a copy of every row. */
  private static @Nullable VarHandle storage(String field, Class<?> type) {
    try {
      return MethodHandles.privateLookupIn(OnHeapColumnVector.class, MethodHandles.lookup())
          .findVarHandle(OnHeapColumnVector.class, field, type);
    } catch (ReflectiveOperationException anotherSpark) {
      return null;
    }
  }
}
