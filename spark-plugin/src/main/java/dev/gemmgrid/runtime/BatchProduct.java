package dev.gemmgrid.runtime;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Recorder;
import dev.gemmgrid.program.View;
import dev.gemmgrid.runtime.rank.Backend;
import dev.gemmgrid.runtime.rank.TaskDevice;
import dev.gemmgrid.scalar.Real;
import dev.gemmgrid.scalar.ScalarFunction;
import dev.gemmgrid.scalar.ScalarTree;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.LongAccumulator;

/** {@code activation(x * weights + bias)} in FP64, for some rows x that a task has at hand. */
public final class BatchProduct implements Serializable {
  private static final long serialVersionUID = 1L;

  private static final int ROWS = 0;
  private static final int WEIGHTS = 1;
  private static final int BIAS = 2;

  private final double[] weights;
  private final double[] bias;
  private final ScalarFunction activation;
  private final TaskDevice device;
  private final Map<Backend, LongAccumulator> rowCounts = new EnumMap<>(Backend.class);

  /** On the driver, with the weights column by column, and a bias for each of those columns. */
  public BatchProduct(
      SparkSession session, double[] weights, double[] bias, ScalarFunction activation) {
    this.weights = weights;
    this.bias = bias;
    this.activation = activation;
    this.device = new TaskDevice(session.sparkContext(), new Options(session).request());
    for (Backend backend : Backend.values()) {
      rowCounts.put(backend, session.sparkContext().longAccumulator("gemmgrid rows on " + backend));
    }
  }

  /** In a task. Both arrays go row by row. */
  public double[] times(double[] rows, int count) {
    double[] result = new double[count * bias.length];
    List<double[]> inputs = List.of(rows, weights, bias);
    Host host =
        new Host() {
          @Override
          public Reader reader(Op.Upload op) {
            return (first, chunk) -> {
              DoubleBuffer cells = doubles(chunk);
              cells.put(inputs.get(op.matrix()), (int) first, cells.limit());
            };
          }

          @Override
          public Writer writer(Op.Download op) {
            return (first, chunk) -> {
              DoubleBuffer cells = doubles(chunk);
              cells.get(result, (int) first, cells.limit());
            };
          }
        };
    Objects.requireNonNull(rowCounts.get(device.run(program(count), host))).add(count);
    return result;
  }

  private Program program(int count) {
    int cols = bias.length;
    int inner = weights.length / cols;
    var recorder = new Recorder();
    View x = upload(recorder, ROWS, count, inner);
    View w = upload(recorder, WEIGHTS, cols, inner);
    View b = upload(recorder, BIAS, 1, cols);
    View y = new Buffer("result", ElementType.FP64).view(0, count, cols);
    var tree = new ScalarTree.Builder();
    int sum = tree.call(ScalarFunction.ADD, Real.DOUBLE, tree.input(0), tree.input(1));
    var epilogue =
        new Op.Map(
            Lane.MATH,
            tree.build(List.of(tree.call(activation, Real.DOUBLE, sum))),
            List.of(y, b),
            List.of(y));
    recorder.add(new Op.Gemm(x, false, w, true, y, false, false, epilogue));
    recorder.add(new Op.Download(0, y, Indices.range(0, count), Indices.range(0, cols)));
    return recorder.program();
  }

  private static View upload(Recorder recorder, int matrix, int rows, int cols) {
    View view = new Buffer("input" + matrix, ElementType.FP64).view(0, rows, cols);
    recorder.add(new Op.Upload(matrix, Indices.range(0, rows), Indices.range(0, cols), view));
    return view;
  }

  private static DoubleBuffer doubles(ByteBuffer chunk) {
    return chunk.slice(0, chunk.limit()).order(ByteOrder.nativeOrder()).asDoubleBuffer();
  }
}
