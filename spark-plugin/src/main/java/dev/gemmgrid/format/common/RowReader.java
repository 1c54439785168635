package dev.gemmgrid.format.common;

import java.io.Closeable;
import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.jspecify.annotations.Nullable;

/** The rows of one split of a file. */
public interface RowReader extends Closeable {
  /** The next row, which is valid until the next call, or null at the end. */
  @Nullable InternalRow next() throws IOException;
}
