package dev.gemmgrid.kernel.sketch;

import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.nvrtc.Kernel;
import dev.gemmgrid.cuda.nvrtc.KernelArguments;
import dev.gemmgrid.cuda.nvrtc.KernelSource;
import dev.gemmgrid.cuda.nvrtc.Kernels;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Score;

/** {@link SketchStep} on a GPU. */
public final class CudaSketch {
  private CudaSketch() {}

  public static Launch launch(SketchStep op, DeviceMemory memory, Kernels kernels) {
    View source = op.source();
    return new KernelArguments(memory)
        .pointer(source)
        .integers(source.rows(), source.cols())
        .pointer(op.rough())
        .integers(op.rough().cols())
        .pointer(op.norms())
        .real(Score.SMALLEST_NORM)
        .real(Score.LARGEST_NORM)
        .launch(
            kernels.get(KernelSource.of("kernel/sketch/sketch.cu", "TYPE=" + source.type().name())),
            Kernel.blocksForWarps(source.rows()));
  }
}
