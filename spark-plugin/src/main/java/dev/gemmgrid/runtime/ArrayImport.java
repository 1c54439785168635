package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.runtime.axis.Axis;
import dev.gemmgrid.runtime.axis.Ids;
import dev.gemmgrid.runtime.pack.Columns;
import dev.gemmgrid.runtime.pack.DriverRows;
import dev.gemmgrid.runtime.store.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/** Takes an array from the driver's Python process, a few rows at a time. */
public final class ArrayImport {
  private final SparkSession session;
  private final DriverRows rows;

  public ArrayImport(SparkSession session, long cols, boolean single) {
    if (cols > Store.MAX_COLS) {
      throw new GemmGridException(
          "The array has %d columns, and the limit is %d.".formatted(cols, Store.MAX_COLS));
    }
    this.session = session;
    ElementType type = single ? ElementType.FP32 : ElementType.FP64;
    this.rows = new DriverRows(session.sparkContext(), type, (int) cols);
  }

  /** Takes the next rows, in native byte order. */
  public void append(byte[] cells, int count) {
    rows.append(cells, count);
  }

  /** As {@link #append}, from a local file. */
  public void appendFile(String path, int count) throws IOException {
    append(Files.readAllBytes(Path.of(path)), count);
  }

  /** The matrix of an array, which has only positions. */
  public Expression finish() {
    return source(UnaryOperator.identity());
  }

  /** The matrix of a frame. Labels are the column {@code id}, or null if they count from 0. */
  public Expression finishFrame(@Nullable Dataset<Row> index, @Nullable Dataset<Row> columns) {
    return source(
        packed ->
            packed.withAxes(labelled(packed.rows(), index), labelled(packed.cols(), columns)));
  }

  private Expression source(UnaryOperator<Frame> adjuster) {
    return new Expression(
        new SourceNode(session, new Source.Plain("an array", rows::open, adjuster)));
  }

  private static Axis labelled(Axis positions, @Nullable Dataset<Row> labels) {
    if (labels == null) {
      return positions.as(Axis.Kind.INDICES);
    }
    DataType type = new Columns(labels).id("id").type();
    var ids = new Ids.Builder(type);
    for (InternalRow row : labels.queryExecution().executedPlan().executeCollect()) {
      ids.add(row.get(0, type));
    }
    return Axis.of(ids.build(), Axis.Kind.NAMES).inStoredOrder();
  }
}
