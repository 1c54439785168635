package dev.gemmgrid.format.common;

import java.io.DataInput;
import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;

/** A reusable row whose numbers are written straight into Catalyst's array layout. */
public final class DenseRow {
  public static final String ID = "id";
  public static final String VALUES = "values";

  /** The most numbers in a row: 1 GiB of doubles. */
  public static final int MAX_LENGTH = 1 << 27;

  private final byte[] bytes;
  private final int headerBytes;
  private final int valueBytes;
  private final UnsafeArrayData values = new UnsafeArrayData();
  private final GenericInternalRow bare = new GenericInternalRow(new Object[] {values});
  private final GenericInternalRow labelled = new GenericInternalRow(new Object[] {values, null});

  public DenseRow(int length, DataType type) {
    headerBytes = UnsafeArrayData.calculateHeaderPortionInBytes(length);
    valueBytes = length * type.defaultSize();
    bytes = new byte[(headerBytes + valueBytes + 7) & ~7];
    Platform.putLong(bytes, Platform.BYTE_ARRAY_OFFSET, length);
    values.pointTo(bytes, Platform.BYTE_ARRAY_OFFSET, bytes.length);
  }

  /** The schema of {@link #row()}. */
  public static StructType schema(DataType type) {
    return new StructType().add(VALUES, DataTypes.createArrayType(type, false), false);
  }

  /** The schema of {@link #row(Object)}. */
  public static StructType schema(DataType type, DataType idType) {
    return schema(type).add(ID, idType, false);
  }

  public UnsafeArrayData values() {
    return values;
  }

  /** Fills the row from numbers of its type in this machine's byte order. */
  public void readFrom(DataInput in) throws IOException {
    in.readFully(bytes, headerBytes, valueBytes);
  }

  public InternalRow row() {
    return bare;
  }

  public InternalRow row(Object id) {
    labelled.update(1, id);
    return labelled;
  }
}
