package dev.gemmgrid.cuda.blas;

import static dev.gemmgrid.cuda.loader.Status.runtime;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyAsync;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyHostToDevice;
import static org.bytedeco.cuda.global.cudart.cudaStreamSynchronize;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Fp64Emulation;
import dev.gemmgrid.program.Lane;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.javacpp.DoublePointer;
import org.jspecify.annotations.Nullable;

/** Times emulated FP64 against the plain one on a device, once. */
final class EmulationTrial {
  static final int NEVER = Integer.MAX_VALUE;
  static final int LARGEST_EDGE = 2048;

  /** A near tie goes to plain FP64, so that noise does not decide a result's bits. */
  private static final double LEAST_GAIN = 1.25;

  /** The first run loads the kernels. */
  private static final int RUNS = 3;

  private final Context context;
  private final Matmul matmul;
  private @Nullable Integer leastEdge;

  EmulationTrial(Context context, Matmul matmul) {
    this.context = context;
    this.matmul = matmul;
  }

  /** The edge of the smallest cube for which emulation is faster, or {@link #NEVER}. */
  int leastEdge(Matmul.Emulation memory) {
    if (leastEdge == null) {
      try (var scratch = new Handles()) {
        leastEdge = measure(memory, scratch);
      } catch (DeviceException failure) {
        System.getLogger(EmulationTrial.class.getName())
            .log(System.Logger.Level.WARNING, "The trial of FP64 emulation failed", failure);
        leastEdge = NEVER;
      }
    }
    return leastEdge;
  }

  /**
   * The same, from how many times as fast emulation is for an edge. It must win for all larger
   * cubes too, since the time of a small one is mostly noise.
   */
  static int leastEdge(IntToDoubleFunction gain) {
    return IntStream.iterate(
            LARGEST_EDGE, edge -> edge >= Fp64Emulation.LEAST_EDGE, edge -> edge / 2)
        .takeWhile(edge -> gain.applyAsDouble(edge) >= LEAST_GAIN)
        .min()
        .orElse(NEVER);
  }

  private int measure(Matmul.Emulation memory, Handles scratch) {
    int cells = LARGEST_EDGE * LARGEST_EDGE;
    long bytes = (long) cells * Double.BYTES;
    long operand = context.allocate(2 * bytes, scratch);
    CUstream_st stream = context.newStream(Lane.MATH, scratch);
    // The time depends on the values: round ones would take fewer slices.
    var values =
        scratch.own(new DoublePointer(new SplittableRandom(1).doubles(cells, -1, 1).toArray()));
    runtime(
        "cudaMemcpyAsync",
        cudaMemcpyAsync(Pointers.at(operand), values, bytes, cudaMemcpyHostToDevice, stream));
    runtime("cudaStreamSynchronize", cudaStreamSynchronize(stream));
    return leastEdge(
        edge -> {
          BlasProduct.Block factor = square(operand, edge);
          var product = new BlasProduct(factor, factor, square(operand + bytes, edge), false);
          Optional<Launch> emulated = matmul.emulated(product, memory, 0);
          Launch plain = matmul.plain(product, false, 0).get(0);
          return emulated.isEmpty() ? 0 : nanos(plain, stream) / nanos(emulated.get(), stream);
        });
  }

  private static BlasProduct.Block square(long address, int edge) {
    var down = new BlasProduct.Axis(edge, edge);
    var across = new BlasProduct.Axis(edge, 1);
    return new BlasProduct.Block(ElementType.FP64, address, down, across, false);
  }

  private static double nanos(Launch launch, CUstream_st stream) {
    long least = Long.MAX_VALUE;
    for (int run = 0; run < RUNS; run++) {
      long start = System.nanoTime();
      launch.enqueue(stream);
      runtime("cudaStreamSynchronize", cudaStreamSynchronize(stream));
      least = Math.min(least, System.nanoTime() - start);
    }
    return (double) least;
  }
}
