package dev.gemmgrid.cuda.nvrtc;

import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.program.Buffer.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The struct that is a kernel's one parameter, field by field. Each field has 64 bits. */
public final class KernelArguments {
  private final List<Long> words = new ArrayList<>();
  private final DeviceMemory memory;

  public KernelArguments(DeviceMemory memory) {
    this.memory = memory;
  }

  public KernelArguments integers(long... values) {
    Arrays.stream(values).forEach(words::add);
    return this;
  }

  public KernelArguments real(double value) {
    return integers(Double.doubleToRawLongBits(value));
  }

  public KernelArguments pointer(@Nullable View view) {
    return integers(memory.addressOrZero(view));
  }

  /** A tensor map of 16 fields, which must start at a multiple of 8. */
  public KernelArguments boxesOfHalves(View view, int boxRows) {
    return integers(TensorMaps.ofHalves(memory.address(view), view.rows(), view.cols(), boxRows));
  }

  public KernelArguments tiling(Tiling tiling) {
    return integers(tiling.rows(), tiling.cols(), tiling.tilesAcross(), tiling.shift());
  }

  public KernelArguments peak(@Nullable View peak) {
    return pointer(peak).integers(peak == null ? 0 : peak.cells());
  }

  public Launch launch(Kernel kernel, long blocks) {
    return new Kernel.Call(kernel, Math.toIntExact(blocks), List.copyOf(words));
  }

  /** With blocks of another size, or with dynamic shared memory. */
  public Launch launch(Kernel kernel, long blocks, int threads, int sharedBytes) {
    return new Kernel.Call(
        kernel, Math.toIntExact(blocks), threads, sharedBytes, List.copyOf(words));
  }
}
