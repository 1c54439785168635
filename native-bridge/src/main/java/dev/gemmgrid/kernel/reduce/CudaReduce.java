package dev.gemmgrid.kernel.reduce;

import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.memory.LaneScratch;
import dev.gemmgrid.cuda.nvrtc.Kernel;
import dev.gemmgrid.cuda.nvrtc.KernelArguments;
import dev.gemmgrid.cuda.nvrtc.KernelSource;
import dev.gemmgrid.cuda.nvrtc.Kernels;
import dev.gemmgrid.kernel.map.ThreadWalk;
import dev.gemmgrid.kernel.map.TreeKernel;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.scalar.Tally;
import java.util.List;

/**
 * {@link ReduceStep} and {@link MergeStep} on a GPU. Where lines are too few to fill it, they are
 * cut into parts, whose tallies a second kernel merges. Only shapes and alignment decide the order.
 */
public final class CudaReduce {
  /** Many times what the largest GPU holds at once, so that little of it idles at the end. */
  private static final int BLOCKS = 8192;

  /** The fields of the kernels' struct. */
  private record Table(long address, long lineStep, long fieldStep, long partStep) {
    static Table ofColumns(long address, long lines, long fields) {
      return new Table(address, 1, lines, lines * fields);
    }

    long[] fields() {
      return new long[] {address, lineStep, fieldStep, partStep};
    }
  }

  private final DeviceMemory memory;
  private final Kernels kernels;
  private final LaneScratch scratch;

  public CudaReduce(DeviceMemory memory, Kernels kernels, LaneScratch scratch) {
    this.memory = memory;
    this.kernels = kernels;
    this.scratch = scratch;
  }

  public List<Launch> launches(ReduceStep op) {
    int fields = op.tally().fields(op.tree().outputs().size());
    ThreadWalk walk = walkFor(op, fields);
    long address = memory.address(op.tallies());
    Table target =
        op.eachRow()
            ? new Table(address, fields, 1, 0)
            : Table.ofColumns(address, walk.lines(), fields);
    if (walk.parts() == 1) {
      return List.of(reduce(op, walk, target, /* adds= */ true));
    }
    Table parts = Table.ofColumns(scratch.of(op.lane()), walk.lines(), fields);
    ThreadWalk overParts = ThreadWalk.downWhole(walk.parts(), walk.lines(), /* inOrder= */ false);
    return List.of(
        reduce(op, walk, parts, /* adds= */ false),
        merge(op.tally(), fields, overParts, parts, target, /* adds= */ true));
  }

  public Launch launch(MergeStep op) {
    View tallies = op.tallies();
    long fields = tallies.rows();
    return merge(
        op.tally(),
        fields,
        ThreadWalk.downWhole(op.parts().rows() / fields, tallies.cols(), /* inOrder= */ true),
        Table.ofColumns(memory.address(op.parts()), tallies.cols(), fields),
        Table.ofColumns(memory.address(tallies), tallies.cols(), fields),
        /* adds= */ false);
  }

  private ThreadWalk walkFor(ReduceStep op, int fields) {
    int width = TreeKernel.widthFor(op.cols(), op.inputs(), memory);
    ThreadWalk whole =
        op.eachRow()
            ? ThreadWalk.along(op.rows(), op.cols(), width)
            : ThreadWalk.down(op.rows(), op.cols(), width);
    long fitting = LaneScratch.BYTES_A_LANE / (whole.lines() * fields * Double.BYTES);
    return whole.inParts(Math.min(fitting, BLOCKS / whole.tiles()));
  }

  private Launch reduce(ReduceStep op, ThreadWalk walk, Table target, boolean adds) {
    var tree = new TreeKernel(op.tree(), op.inputs(), walk, memory);
    return tree.arguments()
        .integers(target.fields())
        .integers(adds ? 1 : 0)
        .launch(kernel("reduce", op.tally(), tree.text()), walk.blocks());
  }

  private Launch merge(
      Tally tally, long fields, ThreadWalk walk, Table parts, Table target, boolean adds) {
    return new KernelArguments(memory)
        .integers(walk.fields())
        .integers(parts.fields())
        .integers(target.fields())
        .integers(fields / tally.fields(1), adds ? 1 : 0)
        .launch(kernel("merge", tally, walk.macros()), walk.blocks());
  }

  private Kernel kernel(String name, Tally tally, String preamble) {
    String macros = KernelSource.define("TALLY=" + tally.name(), "FIELDS=" + tally.fields(1));
    return kernels.get(new KernelSource("kernel/reduce/" + name + ".cu", macros + preamble, false));
  }
}
