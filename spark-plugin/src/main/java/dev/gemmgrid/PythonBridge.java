package dev.gemmgrid;

import dev.gemmgrid.sink.ArrayExport;
import dev.gemmgrid.source.ArrayImport;
import java.util.Properties;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * What the Python package needs beyond the public API: numbers and ids in bulk. Py4J calls the
 * public methods of a class that is not public itself, so none of this is API.
 */
final class PythonBridge {
  private PythonBridge() {}

  /** Goes up with any change that a wheel of another release would trip over. */
  public static int protocol() {
    return 3;
  }

  /** The calling thread's job group, pool and tags, for {@link #enter}. */
  public static Object properties(SparkSession session) {
    return session.sparkContext().getLocalProperties().clone();
  }

  /** Makes this thread work as the one whose properties these are, with one more tag. */
  public static void enter(SparkSession session, Properties properties, String tag) {
    SparkSession.setActiveSession(session);
    session.sparkContext().setLocalProperties(properties);
    session.sparkContext().addJobTag(tag);
  }

  /** An {@link ArrayImport}, to be filled and handed to {@link #finishImport}. */
  public static Object startImport(SparkSession session, long rows, long cols, boolean single) {
    return new ArrayImport(session, rows, cols, single);
  }

  public static GridMatrix finishImport(Object filled) {
    return new GridMatrix(((ArrayImport) filled).finish());
  }

  public static GridMatrix finishFrame(
      Object filled, @Nullable Dataset<Row> index, @Nullable Dataset<Row> columns) {
    return new GridMatrix(((ArrayImport) filled).finishFrame(index, columns));
  }

  /** An {@link ArrayExport} of the top left corner. It computes nothing yet. */
  public static Object startExport(GridMatrix matrix, long maxRows, long maxCols) {
    return matrix.use(expression -> new ArrayExport(expression, maxRows, maxCols));
  }

  /** The ids of the rows or the columns, in order, or null if they are positions. */
  public static @Nullable Dataset<Row> ids(GridMatrix matrix, boolean ofRows) {
    return matrix.use(expression -> ArrayExport.ids(expression, ofRows));
  }
}
