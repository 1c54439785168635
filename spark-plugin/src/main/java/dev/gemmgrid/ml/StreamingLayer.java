package dev.gemmgrid.ml;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.exec.BatchFunction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * A layer within a query that cannot wait for a job of ours. Its tasks multiply their own rows, a
 * batch at a time, on their executors' devices.
 *
 * @param input the number of the column that holds the vectors
 */
record StreamingLayer(int input, int inputs, int outputs, BatchFunction function)
    implements MapPartitionsFunction<Row, Row> {
  private static final int MOST_ROWS = 4096;
  private static final int MOST_CELLS = 4 << 20;

  /** The height of a full batch, a power of two. */
  static int mostRows(int cols) {
    return Integer.highestOneBit(Math.max(1, Math.min(MOST_ROWS, MOST_CELLS / cols)));
  }

  Dataset<Row> appendTo(Dataset<Row> data, StructField output) {
    // Names may repeat, and an encoder drops metadata, which holds the watermark.
    StructField[] fields = data.schema().add(output).fields();
    var numbered = new StructType();
    Column[] restored = new Column[fields.length];
    for (int number = 0; number < fields.length; number++) {
      StructField field = fields[number];
      numbered = numbered.add("_" + number, field.dataType(), field.nullable());
      restored[number] = functions.col("_" + number).as(field.name(), field.metadata());
    }
    return data.toDF(Arrays.copyOf(numbered.fieldNames(), fields.length - 1))
        .mapPartitions(this, Encoders.row(numbered))
        .select(restored);
  }

  @Override
  public Iterator<Row> call(Iterator<Row> rows) {
    return new Iterator<>() {
      private Iterator<Row> done = Collections.emptyIterator();

      @Override
      public boolean hasNext() {
        return done.hasNext() || rows.hasNext();
      }

      @Override
      public Row next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        } else if (!done.hasNext()) {
          done = nextBatch(rows).iterator();
        }
        return done.next();
      }
    };
  }

  private List<Row> nextBatch(Iterator<Row> rows) {
    int most = mostRows(Math.max(inputs, outputs));
    List<Row> batch = new ArrayList<>();
    do {
      batch.add(rows.next());
    } while (batch.size() < most && rows.hasNext());
    double[] sums =
        function.apply(batch.stream().map(row -> values(row.get(input))).toArray(double[][]::new));
    for (int row = 0; row < batch.size(); row++) {
      Object[] fields = new Object[batch.get(row).size() + 1];
      Row given = batch.get(row);
      Vector result = Vectors.dense(Arrays.copyOfRange(sums, row * outputs, (row + 1) * outputs));
      Arrays.setAll(fields, field -> field < given.size() ? given.get(field) : result);
      batch.set(row, RowFactory.create(fields));
    }
    return batch;
  }

  private double[] values(@Nullable Object cell) {
    if (cell == null) {
      throw new GemmGridException("A row of the input column is null.");
    }
    double[] values =
        cell instanceof Vector vector ? vector.toArray() : numbers((scala.collection.Seq<?>) cell);
    if (values.length != inputs) {
      throw new GemmGridException(
          "A row has %d values, but the weights have %d rows.".formatted(values.length, inputs));
    }
    return values;
  }

  private static double[] numbers(scala.collection.Seq<?> array) {
    double[] values = new double[array.length()];
    scala.collection.Iterator<?> elements = array.iterator();
    for (int col = 0; col < values.length; col++) {
      if (!(elements.next() instanceof Number number)) {
        throw new GemmGridException("A row of the input column holds a null.");
      }
      values[col] = number.doubleValue();
    }
    return values;
  }
}
