package dev.gemmgrid.kernel.copy;

import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.memory.Region;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Scale;
import java.util.ArrayList;
import java.util.List;

/** A copy that converts nothing, as one of CUDA's own copies for each of a few blocks. */
final class PlainCopy {
  /** So many copies take about a millisecond to launch, and spare most jobs the compiler. */
  private static final int MOST_BLOCKS = 256;

  private PlainCopy() {}

  static boolean suits(CopyStep op) {
    ElementType type = op.target().type();
    long blocks = (long) op.rows().runs() * (op.cols().runs() + places(op).runs() - 1);
    return (op.placement() instanceof Placement.Straight
            || op.placement() instanceof Placement.IntoColumns)
        && op.source().type() == type
        && op.scale().equals(Scale.NONE)
        && blocks <= MOST_BLOCKS
        && (Math.max(op.source().cols(), op.target().cols()) * type.bytes()
            <= Region.LARGEST_PITCH);
  }

  /** Where a copy's columns go: to these columns of the target, or these rows if it transposes. */
  static Indices places(CopyStep op) {
    return op.placement() instanceof Placement.IntoColumns into
        ? into.cols()
        : Indices.range(0, op.cols().size());
  }

  static List<Launch> launches(CopyStep op, DeviceMemory memory) {
    List<Launch> launches = new ArrayList<>();
    Indices rows = op.rows();
    Indices places = places(op);
    for (int place = 0; place < places.runs(); place++) {
      if (places.first(place) == Indices.NONE) {
        continue;
      }
      Indices cols =
          op.cols().slice(places.offset(place), places.offset(place) + places.length(place));
      for (int across = 0; across < cols.runs(); across++) {
        for (int down = 0; down < rows.runs(); down++) {
          var block = new Block(rows.length(down), cols.length(across), memory);
          Region target =
              block.at(op.target(), rows.offset(down), places.first(place) + cols.offset(across));
          launches.add(
              rows.first(down) == Indices.NONE || cols.first(across) == Indices.NONE
                  ? target.clear()
                  : target.copyFrom(block.at(op.source(), rows.first(down), cols.first(across))));
        }
      }
    }
    return launches;
  }

  private record Block(long rows, long cols, DeviceMemory memory) {
    Region at(View view, long row, long col) {
      int bytes = view.type().bytes();
      long address = memory.address(view) + (row * view.cols() + col) * bytes;
      return new Region(address, cols * bytes, rows, view.cols() * bytes);
    }
  }
}
