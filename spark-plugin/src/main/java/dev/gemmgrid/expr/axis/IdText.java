package dev.gemmgrid.expr.axis;

import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import scala.Option;

/** Ids as the text that SQL casts them to, with times in UTC. */
final class IdText {
  private IdText() {}

  /** Whether {@link #parse} gives ids of this type back. */
  static boolean isExact(DataType type) {
    return type instanceof AtomicType && !(type instanceof BinaryType);
  }

  static String[] format(Ids ids) {
    return cast(ids, DataTypes.StringType).map(String::valueOf).toArray(String[]::new);
  }

  static Ids parse(String[] texts, DataType type) {
    var ids = new Ids.Builder(type);
    cast(Ids.names(List.of(texts)), type).forEach(ids::add);
    return ids.build();
  }

  private static Stream<Object> cast(Ids ids, DataType type) {
    var cast = new Cast(new BoundReference(0, ids.type(), false), type, Option.apply("UTC"));
    return Stream.of(ids.toArray()).map(id -> cast.eval(new GenericInternalRow(new Object[] {id})));
  }
}
