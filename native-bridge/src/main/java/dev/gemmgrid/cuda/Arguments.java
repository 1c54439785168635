package dev.gemmgrid.cuda;

import dev.gemmgrid.program.View;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The struct that is a kernel's one parameter, field by field. Each field has 64 bits. */
final class Arguments {
  private final List<Long> words = new ArrayList<>();
  private final DeviceMemory memory;

  Arguments(DeviceMemory memory) {
    this.memory = memory;
  }

  Arguments integers(long... values) {
    Arrays.stream(values).forEach(words::add);
    return this;
  }

  Arguments real(double value) {
    return integers(Double.doubleToRawLongBits(value));
  }

  Arguments pointer(@Nullable View view) {
    return integers(memory.addressOrZero(view));
  }

  Arguments tiling(Tiling tiling) {
    return integers(tiling.rows(), tiling.cols(), tiling.tilesAcross(), tiling.shift());
  }

  Arguments peak(@Nullable View peak) {
    return pointer(peak).integers(peak == null ? 0 : peak.cells());
  }

  Launch launch(Kernel kernel, long blocks) {
    return new Kernel.Call(kernel, Math.toIntExact(blocks), List.copyOf(words));
  }
}
