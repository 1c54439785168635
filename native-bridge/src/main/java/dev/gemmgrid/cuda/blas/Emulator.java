package dev.gemmgrid.cuda.blas;

import static dev.gemmgrid.cuda.loader.Status.runtime;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyAsync;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyDeviceToHost;
import static org.bytedeco.cuda.global.cudart.cudaMemsetAsync;
import static org.bytedeco.cuda.global.cudart.cudaSuccess;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Fp64Emulation;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.stream.IntStream;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.javacpp.IntPointer;

/** Gives a device's large GEMMs of doubles to cuBLAS's emulation, and counts what that takes. */
public final class Emulator {
  /** The largest piece, for which NVIDIA's bound on the workspace is just over 528 MiB. */
  static final int PIECE_EDGE = 2048;

  static final int PIECE_INNER = 4096;

  /** Before the workspace lie the bit counts of the calls. Any further calls share these. */
  private static final int COUNTS = 1 << 18;

  private static final long COUNT_BYTES = (long) COUNTS * Integer.BYTES;
  static final long WORKSPACE_BYTES = Fp64Emulation.ON.deviceBytes() - COUNT_BYTES;

  private final Matmul matmul;
  private final EmulationTrial trial;
  private final DoubleAdder flops = new DoubleAdder();

  public Emulator(Context context, Matmul matmul) {
    this.matmul = matmul;
    this.trial = new EmulationTrial(context, matmul);
  }

  /** Of the programs that have ended, without the calls that cuBLAS's guard left to plain FP64. */
  public double flops() {
    return flops.sum();
  }

  /**
   * For one program, whose GEMMs run on {@code stream}.
   *
   * @param address of {@link Fp64Emulation#deviceBytes}
   * @param owner closes once the GPU is at rest, and before that memory is freed
   */
  public Gemms forProgram(Fp64Emulation mode, long address, CUstream_st stream, Handles owner) {
    return owner.own(new Gemms(mode, address, stream), Gemms::count);
  }

  /** One program's emulated GEMMs. */
  public final class Gemms {
    private final Fp64Emulation mode;
    private final long address;
    private final CUstream_st stream;
    private final List<BlasProduct> calls = new ArrayList<>();

    private Gemms(Fp64Emulation mode, long address, CUstream_st stream) {
      this.mode = mode;
      this.address = address;
      this.stream = stream;
    }

    /** Empty for a product that is left to plain FP64, or has another type. */
    public Optional<List<Launch>> launches(BlasProduct product, int smTarget) {
      if (!takes(product)) {
        return Optional.empty();
      }
      List<BlasProduct> pieces = product.evenPieces(PIECE_EDGE, PIECE_INNER);
      List<Launch> launches = new ArrayList<>();
      for (BlasProduct piece : pieces) {
        Optional<Launch> call =
            matmul.emulated(piece, memoryOf(calls.size() + launches.size()), smTarget);
        if (call.isEmpty()) {
          return Optional.empty();
        }
        launches.add(call.get());
      }
      if (calls.isEmpty()) {
        // A cuBLAS that never tries emulation leaves a count as it was.
        runtime("cudaMemsetAsync", cudaMemsetAsync(Pointers.at(address), 0, COUNT_BYTES, stream));
      }
      calls.addAll(pieces);
      return Optional.of(launches);
    }

    private boolean takes(BlasProduct product) {
      long edge = product.shortestEdge();
      return mode != Fp64Emulation.OFF
          && product.a().type() == ElementType.FP64
          && edge >= Fp64Emulation.LEAST_EDGE
          && matmul.canEmulate()
          && (mode == Fp64Emulation.ON || edge >= trial.leastEdge(memoryOf(0)));
    }

    private Matmul.Emulation memoryOf(int call) {
      return new Matmul.Emulation(
          address + COUNT_BYTES, WORKSPACE_BYTES, address + (long) (call % COUNTS) * Integer.BYTES);
    }

    /** It is part of the clean-up, so it must not throw. A copy to pageable memory waits. */
    private void count() {
      if (calls.isEmpty()) {
        return;
      }
      try (var bits = new IntPointer(Math.min((long) calls.size(), COUNTS))) {
        long bytes = bits.capacity() * Integer.BYTES;
        if (cudaMemcpyAsync(bits, Pointers.at(address), bytes, cudaMemcpyDeviceToHost, stream)
            == cudaSuccess) {
          IntStream.range(0, calls.size())
              .filter(call -> EmulationDescriptor.wasEmulated(bits.get(call % COUNTS)))
              .forEach(call -> flops.add(calls.get(call).flops()));
        }
      }
    }
  }
}
