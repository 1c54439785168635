package dev.gemmgrid.sink;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.exec.Actions;
import dev.gemmgrid.exec.Lease;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.MatrixSchema;
import dev.gemmgrid.expr.axis.Axis;
import dev.gemmgrid.expr.axis.Ids;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.spark.Failures;
import dev.gemmgrid.spark.TaskRdd;
import dev.gemmgrid.spark.compat.SparkCompat;
import dev.gemmgrid.store.Literal;
import dev.gemmgrid.store.Store;
import dev.gemmgrid.store.StoreReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Hands a matrix's corner to the driver's Python process in batches, so that neither the driver's
 * heap nor {@code spark.driver.maxResultSize} limits its size.
 *
 * <p>Rows come as they are stored, so that a task reads few slabs, and absent ones do not come. A
 * batch is each row's place in the corner, as a long, and then the rows, in native byte order.
 */
public final class ArrayExport implements AutoCloseable {
  private static final long SMALLEST_PIECE_BYTES = 4 << 20;
  private static final long LARGEST_PIECE_BYTES = 32 << 20;
  private static final long LARGEST_BATCH_BYTES = 256 << 20;
  private static final long IDS_PER_TASK = 1 << 15;

  private final Expression matrix;
  private final ElementType type;
  private final Indices storedRows;
  private final Indices storedCols;
  private final Indices places;
  private final Lease lease;
  private long done;

  public ArrayExport(Expression matrix, long maxRows, long maxCols) {
    MatrixSchema frame = Actions.schema(matrix);
    Indices rows = frame.rows().all().stored().slice(0, maxRows);
    Indices cols = frame.cols().all().stored().slice(0, maxCols);
    Indices listed = frame.transposed() ? cols : rows;
    var present = new Indices.Builder();
    for (int run = 0; run < listed.runs(); run++) {
      if (listed.first(run) != Indices.NONE) {
        present.addRun(listed.offset(run), listed.length(run));
      }
    }
    Indices kept = present.build();
    this.matrix = matrix;
    this.type = frame.type() == ElementType.FP64 ? ElementType.FP64 : ElementType.FP32;
    this.places = kept.select(listed.select(kept).positionsAscending());
    this.storedRows = listed.select(places);
    this.storedCols = frame.transposed() ? rows : cols;
    if (storedCols.size() > Store.MAX_COLS) {
      throw new GemmGridException(
          "The matrix is %s, too large for an array. Use to_entries.".formatted(frame.shape()));
    }
    this.lease = new Lease(matrix);
  }

  /** One column of ids, in the order that users see, or null if they are positions. */
  public static @Nullable Dataset<Row> ids(Expression matrix, boolean ofRows) {
    Axis axis = ofRows ? Actions.schema(matrix).rows() : Actions.schema(matrix).cols();
    if (!axis.isLabelled()) {
      return null;
    }
    Axis.Listing all = axis.all();
    List<TaskRdd.Task<Ids>> tasks = new ArrayList<>();
    for (long first = 0; first < all.size(); first += IDS_PER_TASK) {
      tasks.add(new TaskRdd.Task<>(all.slice(first, first + IDS_PER_TASK).ids(), null));
    }
    var rows =
        new TaskRdd<>(
            matrix.session().sparkContext(),
            "ids",
            tasks,
            List.of(),
            InternalRow.class,
            (ids, task) ->
                LongStream.range(0, ids.size())
                    .<InternalRow>mapToObj(at -> new GenericInternalRow(new Object[] {ids.get(at)}))
                    .iterator());
    return SparkCompat.dataFrame(
        matrix.session(), rows, new StructType().add("id", all.ids().type(), false));
  }

  /** Whether the cells are floats, not doubles. */
  public boolean single() {
    return type == ElementType.FP32;
  }

  /** Whether the rows that come are the corner's columns. */
  public boolean transposed() {
    return Actions.schema(matrix).transposed();
  }

  /** The next batch, which is empty at the end. The first call computes the matrix. */
  public byte[] next() throws IOException {
    var batch = new ByteArrayOutputStream();
    writeNext(batch);
    return batch.toByteArray();
  }

  /** As {@link #next}, into a local file. */
  public void nextToFile(String path) throws IOException {
    try (OutputStream out = Files.newOutputStream(Path.of(path))) {
      writeNext(out);
    }
  }

  @Override
  public void close() {
    lease.close();
  }

  private void writeNext(OutputStream out) throws IOException {
    Optional<Literal> few = Failures.unwrapped(() -> Output.cellsOnDriver(matrix));
    if (done == places.size() || storedCols.isEmpty()) {
      return;
    } else if (few.isPresent()) {
      writePlaces(places.size(), out);
      out.write(few.get().read(storedRows, storedCols, type));
      return;
    }
    Store store = Failures.unwrapped(() -> Actions.slabs(matrix).store());
    SparkContext context = matrix.session().sparkContext();
    long rowBytes = storedCols.size() * type.bytes();
    long batchBytes = Math.min(LARGEST_BATCH_BYTES, Output.driverLimit(matrix.session()) / 4);
    long end = Math.min(places.size(), done + Math.max(1, batchBytes / (rowBytes + Long.BYTES)));
    long even = (end - done) * rowBytes / context.defaultParallelism();
    long pieceBytes = Math.min(LARGEST_PIECE_BYTES, Math.max(SMALLEST_PIECE_BYTES, even));
    long step = Sizes.ceilDiv(pieceBytes, rowBytes);
    List<TaskRdd.Task<Indices>> tasks = new ArrayList<>();
    for (long first = done; first < end; first += step) {
      tasks.add(new TaskRdd.Task<>(storedRows.slice(first, Math.min(end, first + step)), null));
    }
    var pieces =
        new TaskRdd<>(
            context,
            "collect",
            tasks,
            List.of(store.handles()),
            byte[].class,
            reader(store, storedCols, type));
    List<byte[]> cells = Failures.unwrapped(() -> pieces.toJavaRDD().collect());

    writePlaces(end, out);
    for (byte[] piece : cells) {
      out.write(piece);
    }
  }

  private void writePlaces(long end, OutputStream out) throws IOException {
    var head = ByteBuffer.allocate((int) (end - done) * Long.BYTES).order(ByteOrder.nativeOrder());
    head.asLongBuffer().put(places.slice(done, end).toArray());
    out.write(head.array());
    done = end;
  }

  private static TaskRdd.Work<Indices, byte[]> reader(Store store, Indices cols, ElementType type) {
    return (rows, task) -> List.of(StoreReader.read(store, rows, cols, type, task)).iterator();
  }
}
