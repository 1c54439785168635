package dev.gemmgrid.source.pack;

import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.program.ElementType;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.mllib.linalg.Vector;
import org.apache.spark.mllib.linalg.VectorUDT;
import org.apache.spark.mllib.linalg.distributed.IndexedRow;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.DataTypes;

/** MLlib's RDDs of vectors, which are packed without a query in between. */
public final class VectorRows {
  private static final VectorUDT VECTORS = new VectorUDT();

  private VectorRows() {}

  public static PackInput byPosition(JavaRDD<Vector> vectors) {
    JavaRDD<InternalRow> rows =
        vectors.map(vector -> new GenericInternalRow(new Object[] {VECTORS.serialize(vector)}));
    return new PackInput(rows.rdd(), Formats.vector(), ElementType.FP64, null, null);
  }

  public static PackInput byIndex(JavaRDD<IndexedRow> indexed, long cols) {
    JavaRDD<InternalRow> rows =
        indexed.map(
            row ->
                new GenericInternalRow(
                    new Object[] {VECTORS.serialize(row.vector()), row.index()}));
    return new PackInput(
        rows.rdd(), Formats.vector(), ElementType.FP64, DataTypes.LongType, Axis.positions(cols));
  }
}
