package dev.gemmgrid.kernel.keepbest;

import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.nvrtc.Kernel;
import dev.gemmgrid.cuda.nvrtc.KernelArguments;
import dev.gemmgrid.cuda.nvrtc.KernelSource;
import dev.gemmgrid.cuda.nvrtc.Kernels;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Score;

/** {@link KeepBestStep} on a GPU. */
public final class CudaKeepBest {
  private CudaKeepBest() {}

  public static Launch launch(KeepBestStep op, DeviceMemory memory, Kernels kernels) {
    View queries = op.queries();
    return new KernelArguments(memory)
        .pointer(op.rough())
        .integers(op.rough().rows(), op.rough().cols(), queries.cols())
        .pointer(queries)
        .pointer(op.queryNorms())
        .pointer(op.corpus())
        .pointer(op.corpusNorms())
        .integers(op.firstMatch())
        .real(op.threshold())
        .real(Score.roughness(queries.cols()))
        .real(Score.MARGIN)
        .pointer(op.best())
        .integers(op.capacity())
        .launch(
            kernels.get(
                KernelSource.of(
                    "kernel/keepbest/keep_best.cu",
                    "TYPE=" + queries.type().name(),
                    "SCORE=" + op.score().name())),
            Kernel.blocksForWarps(queries.rows()));
  }
}
