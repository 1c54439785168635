package dev.gemmgrid.kernel.copy;

import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.nvrtc.Kernel;
import dev.gemmgrid.cuda.nvrtc.KernelArguments;
import dev.gemmgrid.cuda.nvrtc.KernelSource;
import dev.gemmgrid.cuda.nvrtc.Kernels;
import dev.gemmgrid.cuda.nvrtc.Tiling;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Indices;
import java.util.List;
import java.util.Objects;

/** {@link CopyStep} on a GPU. */
public final class CudaCopy {
  private CudaCopy() {}

  public static List<Launch> launches(
      CopyStep op, DeviceMemory memory, Kernels kernels, CopyTables tables) {
    requireWithinViews(op);
    return PlainCopy.suits(op)
        ? PlainCopy.launches(op, memory)
        : List.of(byKernel(op, memory, kernels, tables));
  }

  private static Launch byKernel(
      CopyStep op, DeviceMemory memory, Kernels kernels, CopyTables tables) {
    Tiling tiling =
        op.placement() instanceof Placement.Transposed
            ? Tiling.square(op.rows().size(), op.cols().size())
            : Tiling.wide(op.rows().size(), op.cols().size());
    Kernel kernel =
        kernels.get(
            KernelSource.of(
                "kernel/copy/copy.cu",
                "SOURCE=" + op.source().type().name(),
                "TARGET=" + op.target().type().name(),
                "PLACEMENT=" + op.placement().getClass().getSimpleName()));
    return new KernelArguments(memory)
        .tiling(tiling)
        .pointer(op.source())
        .integers(op.source().cols())
        .integers(tables.fieldsOf(op.rows(), memory))
        .integers(tables.fieldsOf(op.cols(), memory))
        .pointer(op.target())
        .integers(op.target().cols())
        .integers(tables.fieldsOf(PlainCopy.places(op), memory))
        .real(op.scale().factor())
        .peak(op.scale().peak())
        .pointer(tables.overflow())
        .integers(tables.tagOf(op))
        .launch(kernel, tiling.tiles());
  }

  /** A stray access would lose the context for the rest of the process's life. */
  private static void requireWithinViews(CopyStep op) {
    boolean transposed = op.placement() instanceof Placement.Transposed;
    View target = op.target();
    requireBelow(op.rows(), op.source().rows());
    requireBelow(op.cols(), op.source().cols());
    requireBelow(Indices.range(0, op.rows().size()), transposed ? target.cols() : target.rows());
    requireBelow(PlainCopy.places(op), transposed ? target.rows() : target.cols());
  }

  private static void requireBelow(Indices indices, long end) {
    for (int run = 0; run < indices.runs(); run++) {
      if (indices.first(run) != Indices.NONE) {
        Objects.checkFromIndexSize(indices.first(run), indices.length(run), end);
      }
    }
  }
}
