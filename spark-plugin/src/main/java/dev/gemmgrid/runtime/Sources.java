package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.pack.EntrySource;
import dev.gemmgrid.runtime.pack.GeneratedSources;
import dev.gemmgrid.runtime.pack.PackInput;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.jspecify.annotations.Nullable;

/** The expressions that everything starts from. Making one starts no job. */
public final class Sources {
  private Sources() {}

  public static Expression rows(Dataset<Row> data, @Nullable String idColumn, List<String> values) {
    var source =
        new RapidsSource(Source.Rows.of(data, idColumn, values, "the rows of a DataFrame"));
    return new Expression(new SourceNode(data.sparkSession(), source));
  }

  public static Expression entries(Dataset<Row> data, String row, String col, String value) {
    var source = new EntrySource(data, row, col, value);
    var capacity = new Capacity(data.sparkSession(), "The rows and columns that have entries");
    return new Expression(
        new SourceNode(
            data.sparkSession(),
            new Source.Plain(
                "the entries of a DataFrame",
                () -> source.open(capacity),
                packed -> TableAxes.restoreKeys(packed, data, row, col))));
  }

  public static Expression local(SparkSession session, double[][] rows) {
    return local(session, rows, UnsafeArrayData::fromPrimitiveArray, ElementType.FP64);
  }

  public static Expression local(SparkSession session, float[][] rows) {
    return local(session, rows, UnsafeArrayData::fromPrimitiveArray, ElementType.FP32);
  }

  private static <T> Expression local(
      SparkSession session, T[] rows, Function<T, UnsafeArrayData> copy, ElementType type) {
    var copies = new UnsafeArrayData[rows.length];
    for (int row = 0; row < rows.length; row++) {
      if (rows[row] == null) {
        throw new GemmGridException("Row " + row + " of the array is null.");
      }
      copies[row] = copy.apply(rows[row]);
    }
    return plain(
        session, "an array", () -> GeneratedSources.local(session.sparkContext(), copies, type));
  }

  public static Expression random(SparkSession session, long rows, long cols, long seed) {
    Expression.requireShape(rows, cols);
    return plain(
        session,
        "random numbers",
        () -> {
          new Capacity(session, "The random matrix").require(rows, cols, ElementType.FP64);
          return GeneratedSources.random(session.sparkContext(), rows, (int) cols, seed);
        });
  }

  public static Expression file(SparkSession session, String path) {
    return new Expression(new SourceNode(session, new FileSource(session, path, Map.of())));
  }

  private static Expression plain(
      SparkSession session, String description, Supplier<PackInput> opener) {
    return new Expression(new SourceNode(session, new Source.Plain(description, opener)));
  }
}
