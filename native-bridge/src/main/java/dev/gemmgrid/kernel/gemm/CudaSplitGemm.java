package dev.gemmgrid.kernel.gemm;

import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.nvrtc.KernelArguments;
import dev.gemmgrid.cuda.nvrtc.KernelSource;
import dev.gemmgrid.cuda.nvrtc.Kernels;
import java.util.List;
import java.util.function.Function;

/** {@link SplitGemmStep} by one kernel of ours on Hopper, and by cuBLASLt on other GPUs. */
public final class CudaSplitGemm {
  private static final KernelSource SOURCE = KernelSource.of("kernel/gemm/split_product.cu");

  // As in the kernel.
  private static final int EDGE = 128;
  private static final int BOX_TERMS = 32;
  private static final int THREADS = 384;
  private static final int SHARED_BYTES = 7 * (32 * 1024 + 2 * Long.BYTES);

  /** The kernel counts lines and terms in 32 bits. */
  private static final long LARGEST_SIZE = 1 << 30;

  private CudaSplitGemm() {}

  public static List<Launch> launches(
      SplitGemmStep op,
      DeviceMemory memory,
      Kernels kernels,
      Function<GemmStep, List<Launch>> gemms) {
    long rows = op.c().rows();
    long cols = op.c().cols();
    if (kernels.capability() != 90 || Math.max(Math.max(rows, cols), op.inner()) > LARGEST_SIZE) {
      return op.inPanels().stream().map(gemms).flatMap(List::stream).toList();
    }
    var arguments = new KernelArguments(memory);
    op.reads().forEach(half -> arguments.boxesOfHalves(half, BOX_TERMS));
    arguments.pointer(op.c()).integers(rows, cols, op.inner()).integers(new long[4]);
    long squares = ((rows + EDGE - 1) / EDGE) * ((cols + EDGE - 1) / EDGE);
    return List.of(arguments.launch(kernels.get(SOURCE), squares, THREADS, SHARED_BYTES));
  }
}
