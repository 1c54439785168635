package dev.gemmgrid.cluster;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.layout.Sizes;

/** A rank's program does not fit what its device has left. The driver can plan a smaller one. */
public final class MemoryShortage extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final String device;
  private final double needed;
  private final double available;

  public MemoryShortage(String device, double needed, double available) {
    super(
        "A rank needs %s on its %s, where %s are free."
            .formatted(Sizes.bytes(needed), device, Sizes.bytes(available)));
    this.device = device;
    this.needed = needed;
    this.available = available;
  }

  /** Adds what the rank found to the planner's word that no smaller plan fits. */
  public GemmGridException explain(GemmGridException refusal) {
    return new GemmGridException(
        "%s Its %s has %s free for it. Unpersist matrices, or end the other processes that use the device."
            .formatted(refusal.getMessage(), device, Sizes.bytes(available)),
        refusal);
  }

  /** The memory to plan for next, after a plan that was expected to take {@code planned}. */
  public double nextBudget(double planned) {
    return 0.9 * available * Math.min(1, planned / needed);
  }
}
