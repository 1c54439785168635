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
    int width = TreeKernel.widthFor(op.cols(), op.inputs(), memory);
    ThreadWalk whole =
        op.eachRow()
            ? ThreadWalk.along(op.rows(), op.cols(), width)
            : ThreadWalk.down(op.rows(), op.cols(), width);
    return launches(op, whole, BLOCKS / whole.tiles(), KernelSource.of("kernel/reduce/reduce.cu"));
  }

  /**
   * By a kernel whose arguments begin as those of reduce.cu do.
   *
   * @param mostParts into which the lines of the whole walk may be cut
   * @param more its other arguments
   */
  public List<Launch> launches(
      ReduceStep op, ThreadWalk whole, long mostParts, KernelSource source, long... more) {
    int fields = op.tally().fields(op.tree().outputs().size());
    long fitting = LaneScratch.BYTES_A_LANE / (whole.lines() * fields * Double.BYTES);
    ThreadWalk walk = whole.inParts(Math.min(fitting, mostParts));
    long address = memory.address(op.tallies());
    Table target =
        op.eachRow()
            ? new Table(address, fields, 1, 0)
            : Table.ofColumns(address, walk.lines(), fields);
    boolean isWhole = walk.parts() == 1;
    Table parts = isWhole ? target : Table.ofColumns(scratch.of(op.lane()), walk.lines(), fields);
    var tree = new TreeKernel(op.tree(), op.inputs(), walk, memory);
    Launch reduce =
        tree.arguments()
            .integers(parts.fields())
            .integers(isWhole ? 1 : 0)
            .integers(more)
            .launch(
                kernel(source.file(), op.tally(), source.preamble() + tree.text()), walk.blocks());
    if (isWhole) {
      return List.of(reduce);
    }
    ThreadWalk overParts = ThreadWalk.downWhole(walk.parts(), walk.lines(), /* inOrder= */ false);
    return List.of(reduce, merge(op.tally(), fields, overParts, parts, target, /* adds= */ true));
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

  private Launch merge(
      Tally tally, long fields, ThreadWalk walk, Table parts, Table target, boolean adds) {
    return new KernelArguments(memory)
        .integers(walk.fields())
        .integers(parts.fields())
        .integers(target.fields())
        .integers(fields / tally.fields(1), adds ? 1 : 0)
        .launch(kernel("kernel/reduce/merge.cu", tally, walk.macros()), walk.blocks());
  }

  private Kernel kernel(String file, Tally tally, String preamble) {
    String macros = KernelSource.define("TALLY=" + tally.name(), "FIELDS=" + tally.fields(1));
    return kernels.get(new KernelSource(file, macros + preamble, false));
  }
}
