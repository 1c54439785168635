package dev.gemmgrid.kernel.zero;

import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.memory.Region;
import dev.gemmgrid.program.Buffer.View;
import java.util.List;

/** {@link ZeroStep} on a GPU. */
public final class CudaZero {
  private CudaZero() {}

  public static List<Launch> launches(ZeroStep op, DeviceMemory memory) {
    View view = op.target();
    return view.isEmpty()
        ? List.of()
        : List.of(Region.of(memory.address(view), view.bytes()).clear());
  }
}
