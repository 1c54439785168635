package dev.gemmgrid.rapids;

import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.Set;
import java.util.function.IntFunction;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Brings a cuDF column of ids to the host, where ids are matched, as Catalyst values. */
public final class CudfIds {
  private static final Set<DataType> TYPES =
      Set.of(
          DataTypes.ByteType,
          DataTypes.ShortType,
          DataTypes.IntegerType,
          DataTypes.LongType,
          DataTypes.DateType,
          DataTypes.TimestampType,
          DataTypes.StringType);

  private final BitSet nulls;
  private final IntFunction<Object> values;

  CudfIds(CudfColumn column, DataType type) {
    nulls = column.nulls();
    values =
        type.equals(DataTypes.StringType) ? strings(column) : numbers(column, type.defaultSize());
  }

  public static boolean reads(DataType type) {
    return TYPES.contains(type);
  }

  @Nullable Object get(int row) {
    return nulls.get(row) ? null : values.apply(row);
  }

  private static IntFunction<Object> strings(CudfColumn column) {
    int[] offsets = column.offsets();
    ByteBuffer text = column.download(offsets[column.rows]);
    return row -> {
      byte[] bytes = new byte[offsets[row + 1] - offsets[row]];
      text.get(offsets[row], bytes);
      return UTF8String.fromBytes(bytes);
    };
  }

  /** cuDF counts dates and times as Catalyst does. */
  private static IntFunction<Object> numbers(CudfColumn column, int size) {
    ByteBuffer bytes = column.download((long) column.rows * size);
    return switch (size) {
      case Byte.BYTES -> bytes::get;
      case Short.BYTES -> row -> bytes.getShort(row * size);
      case Integer.BYTES -> row -> bytes.getInt(row * size);
      default -> row -> bytes.getLong(row * size);
    };
  }
}
