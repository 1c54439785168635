package dev.gemmgrid.ml;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Activation;
import dev.gemmgrid.runtime.AppendedColumn;
import dev.gemmgrid.runtime.Expression;
import dev.gemmgrid.runtime.Sources;
import java.io.Serializable;
import java.util.stream.DoubleStream;
import org.apache.spark.ml.linalg.Matrix;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** The function {@code activation((x - mean) * weights + bias)} of a row x. */
record Layer(@Nullable Vector mean, Matrix weights, @Nullable Vector bias, Activation activation)
    implements Serializable {

  Dataset<Row> appendTo(Dataset<Row> data, VectorColumns columns) {
    columns.append(data.schema(), weights.numCols());
    StructField output = columns.outputField(weights.numCols());
    if (!data.isStreaming() && data.queryExecution().toRdd().getNumPartitions() > 0) {
      return AppendedColumn.of(data, columns.input(), this::ofMatrix, output);
    }
    // A streaming query cannot wait for a job of ours, so its tasks multiply their own rows.
    UDF1<Object, Vector> function = this::ofRow;
    Column input = data.col("`" + columns.input().replace("`", "``") + "`");
    Column result = functions.udf(function, output.dataType()).apply(input);
    return data.select(data.col("*"), result.as(output.name(), output.metadata()));
  }

  private Expression ofMatrix(Expression rows) {
    Expression centered = mean == null ? rows : rows.add(-1, row(mean, rows));
    Expression product = centered.multiply(Sources.local(rows.session(), Cells.of(weights)));
    Expression sum = bias == null ? product : product.add(1, row(bias, rows));
    return (activation == Activation.NONE ? sum : sum.activate(activation))
        .withOption("result.type", "fp64");
  }

  private static Expression row(Vector vector, Expression partner) {
    return Sources.local(partner.session(), Cells.of(vector));
  }

  private Vector ofRow(@Nullable Object value) {
    Vector row = vector(value);
    if (row.size() != weights.numRows()) {
      throw new GemmGridException(
          "A row has %d values, but the weights have %d rows."
              .formatted(row.size(), weights.numRows()));
    }
    if (mean != null) {
      double[] centered = row.toArray().clone();
      for (int col = 0; col < centered.length; col++) {
        centered[col] -= mean.apply(col);
      }
      row = Vectors.dense(centered);
    }
    double[] sums = weights.transpose().multiply(row).values();
    for (int col = 0; col < sums.length; col++) {
      sums[col] = activate(sums[col] + (bias == null ? 0 : bias.apply(col)));
    }
    return Vectors.dense(sums);
  }

  private double activate(double x) {
    return switch (activation) {
      case RELU -> Math.max(0, x);
      case GELU -> x / (1 + Math.exp(-Math.sqrt(8 / Math.PI) * (x + 0.044715 * x * x * x)));
      default -> x;
    };
  }

  private static Vector vector(@Nullable Object value) {
    if (value == null) {
      throw new GemmGridException("A row of the input column is null.");
    } else if (value instanceof Vector vector) {
      return vector;
    }
    DoubleStream.Builder numbers = DoubleStream.builder();
    scala.collection.Iterator<?> elements = ((scala.collection.Iterable<?>) value).iterator();
    while (elements.hasNext()) {
      if (!(elements.next() instanceof Number number)) {
        throw new GemmGridException("A row of the input column holds a null.");
      }
      numbers.add(number.doubleValue());
    }
    return Vectors.dense(numbers.build().toArray());
  }
}
