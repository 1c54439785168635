package dev.gemmgrid.cluster;

import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.plan.Machine;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The seats that a product is planned for, in the order of their ranks.
 *
 * @param cpuThreads the cores that a rank on the CPU uses
 * @param fallbackReason why {@code backend=auto} took the CPU
 * @param note why there are fewer ranks than were asked for
 */
public record RankAssignment(
    Backend backend,
    List<Seat> seats,
    int cpuThreads,
    Machine machine,
    @Nullable String fallbackReason,
    @Nullable String note) {

  public String deviceName() {
    Gpu gpu = seats.get(0).gpu();
    return gpu != null ? gpu.name() : "CPU";
  }
}
