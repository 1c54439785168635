package dev.gemmgrid.source;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.expr.axis.Ids;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.source.pack.Columns;
import dev.gemmgrid.source.pack.DriverRows;
import dev.gemmgrid.store.Literal;
import dev.gemmgrid.store.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** Takes an array from the driver's Python process, a few rows at a time. */
public final class ArrayImport {
  private final SparkSession session;
  private final ElementType type;
  private final int cols;
  private final boolean isSmall;

  /** One of the two, once there are any rows. */
  private @Nullable Literal few;

  private @Nullable DriverRows many;

  public ArrayImport(SparkSession session, long rows, long cols, boolean single) {
    if (cols > Store.MAX_COLS) {
      throw new GemmGridException(
          "The array has %d columns, and the limit is %d.".formatted(cols, Store.MAX_COLS));
    }
    this.session = session;
    this.type = single ? ElementType.FP32 : ElementType.FP64;
    this.cols = (int) cols;
    this.isSmall = LiteralSource.suits(session, rows, cols, type);
  }

  /** Takes the next rows, in native byte order. A small array comes in one piece. */
  public void append(byte[] cells, int count) {
    if (isSmall) {
      few = Literal.of(type, count, cols, cells);
    } else {
      many().append(cells, count);
    }
  }

  private DriverRows many() {
    if (many == null) {
      many = new DriverRows(session.sparkContext(), type, cols);
    }
    return many;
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

  private Expression source(UnaryOperator<MatrixSchema> adjuster) {
    Source source =
        few != null
            ? new LiteralSource(session, few, "an array", adjuster)
            : new Source.Plain("an array", many()::open, adjuster, many()::discard);
    return source.in(session);
  }

  private static Axis labelled(Axis positions, @Nullable Dataset<Row> labels) {
    if (labels == null) {
      return positions.as(Axis.Kind.INDICES);
    }
    new Columns(labels).id("id");
    return Axis.of(Ids.collect(labels), Axis.Kind.NAMES).inStoredOrder();
  }
}
