package dev.gemmgrid.kernel.map;

import static java.util.stream.Collectors.joining;

import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.nvrtc.Kernel;
import dev.gemmgrid.cuda.nvrtc.KernelSource;
import dev.gemmgrid.cuda.nvrtc.Kernels;
import dev.gemmgrid.program.Buffer.View;
import java.util.List;
import java.util.stream.Stream;

/** {@link MapStep} as one kernel, rendered for its tree. */
public final class CudaMap {
  /** In fewer rows than this, a thread that walks down has too little to do. */
  private static final int FEWEST_ROWS = 16;

  private CudaMap() {}

  public static Launch launch(MapStep op, DeviceMemory memory, Kernels kernels) {
    View shape = op.outputs().get(0);
    // Where no row or column meets the others, all is one long row.
    boolean flat = op.inputs().stream().allMatch(v -> v.cells() == shape.cells() || v.cells() == 1);
    List<View> inputs = flat ? op.inputs().stream().map(CudaMap::asOneRow).toList() : op.inputs();
    long rows = flat ? 1 : shape.rows();
    long cols = flat ? shape.cells() : shape.cols();
    int width =
        TreeKernel.widthFor(
            cols, Stream.concat(inputs.stream(), op.outputs().stream()).toList(), memory);
    ThreadWalk walk =
        (rows < FEWEST_ROWS
                ? ThreadWalk.along(rows, cols, width)
                : ThreadWalk.down(rows, cols, width))
            .inParts(Long.MAX_VALUE);
    var tree = new TreeKernel(op.tree(), inputs, walk, memory);
    op.outputs().forEach(tree.arguments()::pointer);
    String bytes = op.outputs().stream().map(view -> "" + view.type().bytes()).collect(joining());
    String preamble = KernelSource.define("OUTPUT_BYTES=\"" + bytes + "\"") + tree.text();
    Kernel kernel = kernels.get(new KernelSource("kernel/map/map.cu", preamble, false));
    return tree.arguments().launch(kernel, walk.blocks());
  }

  private static View asOneRow(View view) {
    return new View(view.buffer(), view.offset(), 1, view.cells());
  }
}
