package dev.gemmgrid.exec;

import dev.gemmgrid.cluster.Backend;
import dev.gemmgrid.cluster.TaskDevice;
import dev.gemmgrid.compile.JobPlan;
import dev.gemmgrid.config.Options;
import dev.gemmgrid.exec.job.InlineWork;
import dev.gemmgrid.exec.job.Job;
import dev.gemmgrid.expr.Expression;
import dev.gemmgrid.expr.operator.Cellwise;
import dev.gemmgrid.layout.RowOwners;
import dev.gemmgrid.op.Schedule;
import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Hints;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.source.LiteralSource;
import dev.gemmgrid.spark.Blocks;
import dev.gemmgrid.store.Literal;
import java.io.Serializable;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.util.LongAccumulator;

/**
 * An expression of some rows that a task has at hand. It is planned on the driver, for each power
 * of two of rows. Its constants stay on the devices until the driver has lost sight of it.
 */
public final class BatchFunction implements Serializable {
  private static final long serialVersionUID = 1L;

  private final Job loading;
  private final TreeMap<Integer, Job> byHeight = new TreeMap<>();
  private final TaskDevice device;
  private final Map<Backend, LongAccumulator> rowCounts = new EnumMap<>(Backend.class);
  private final LongAccumulator constantBytes;

  /**
   * On the driver.
   *
   * @param mostRows of a batch, a power of two
   * @param body from a batch and the constants to doubles, each row of which follows from its own
   */
  public BatchFunction(
      SparkSession session,
      int mostRows,
      int cols,
      List<double[][]> constants,
      BiFunction<Expression, List<Expression>, Expression> body) {
    SparkContext context = session.sparkContext();
    List<Expression> held =
        constants.stream().map(rows -> source(session, literal(rows, rows.length))).toList();
    Map<Expression, Blocks> markers = new HashMap<>();
    held.forEach(constant -> markers.put(constant, new Blocks(context)));
    JobPlan loads = new BatchInventory(markers.keySet(), /* areLoaded= */ false).plan(held);
    loading = job(loads, markers);
    var inventory = new BatchInventory(markers.keySet(), /* areLoaded= */ true);
    for (int height = 1; height <= mostRows; height *= 2) {
      Expression shape = source(session, Literal.of(ElementType.FP64, height, cols, new byte[0]));
      // What is computed has its range found on the device, which an 8-bit precision needs.
      Expression result = body.apply(Cellwise.cast(shape, Real.DOUBLE), held);
      byHeight.put(height, job(inventory.plan(List.of(result)), markers));
    }
    device = new TaskDevice(context, new Options(session).request(), loads.assignment.cpuThreads());
    for (Backend backend : Backend.values()) {
      rowCounts.put(backend, context.longAccumulator("gemmgrid rows on " + backend));
    }
    constantBytes = context.longAccumulator("gemmgrid bytes of weights uploaded");
  }

  /** In a task. The result goes row by row, and may have rows to spare. */
  public double[] apply(double[][] rows) {
    Map.Entry<Integer, Job> fitting = Objects.requireNonNull(byHeight.ceilingEntry(rows.length));
    Literal batch = literal(rows, fitting.getKey());
    Literal result =
        device.run(
            rank -> {
              if (loading.markers().values().stream()
                  .anyMatch(marker -> rank.residents().find(marker) == null)) {
                InlineWork.run(loading, batch, rank, constantBytes::add);
              }
              Backend backend = rank.seat().gpu() == null ? Backend.CPU : Backend.CUDA;
              Objects.requireNonNull(rowCounts.get(backend)).add(rows.length);
              return InlineWork.run(fitting.getValue(), batch, rank, constantBytes::add).get(0);
            });
    return result.doubles();
  }

  /** Padded with the last row, which unlike zeros leaves the range of any function as it is. */
  private static Literal literal(double[][] rows, int height) {
    var padded = new UnsafeArrayData[height];
    Arrays.setAll(
        padded,
        row -> row < rows.length ? UnsafeArrayData.fromPrimitiveArray(rows[row]) : padded[row - 1]);
    return Literal.of(ElementType.FP64, padded);
  }

  private static Expression source(SparkSession session, Literal cells) {
    return new LiteralSource(session, cells, "an array", UnaryOperator.identity()).in(session);
  }

  /** The batch is the input that has no cells yet. */
  private static Job job(JobPlan planning, Map<Expression, Blocks> constants) {
    Schedule schedule = planning.schedule();
    List<Expression> expressions = planning.compiled.expressions;
    Map<Integer, Job.Input> inputs = new HashMap<>();
    planning.compiled.inputs.forEach(
        (id, name) -> {
          Expression input = expressions.get(id);
          Literal cells = constants.containsKey(input) ? Nodes.of(input).literal() : null;
          RowOwners owners = RowOwners.even(input.schema().storedRows(), 1);
          inputs.put(id, new Job.Input(null, cells, name, owners, false));
        });
    Map<Integer, Blocks> markers = new HashMap<>();
    for (JobMatrix matrix : schedule.matrices()) {
      Blocks marker = constants.get(expressions.get(matrix.id()));
      if (marker != null && matrix.onDevices()) {
        markers.put(matrix.id(), marker);
      }
    }
    var memory = new Job.Memory(planning.memoryLimit, planning.plannedBytes());
    return new Job(schedule, inputs, markers, memory, Hints.NONE, /* slabLimit= */ 0);
  }
}
