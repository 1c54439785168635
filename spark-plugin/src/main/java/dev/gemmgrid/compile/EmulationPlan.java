package dev.gemmgrid.compile;

import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.op.matmul.MatrixProduct;
import dev.gemmgrid.plan.Operation;
import dev.gemmgrid.plan.Precision;
import dev.gemmgrid.program.Fp64Emulation;
import dev.gemmgrid.program.GpuSpec;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Whether a job sets memory aside for cuBLAS's emulation of FP64. Its ranks decide the rest.
 *
 * @param note for {@code explain}; null where nobody would expect emulation
 */
record EmulationPlan(Fp64Emulation mode, @Nullable String note) {
  static final EmulationPlan NONE = new EmulationPlan(Fp64Emulation.OFF, null);

  /** The workspace may take a quarter of the memory, or short panels would cost the gain. */
  private static final int MEMORY_TO_WORKSPACE = 4;

  /**
   * For a job that has a product which it {@link #suits}.
   *
   * @param wish null for {@code auto}
   * @param gpus those of the ranks; none on the CPU
   * @param cuda the major version that this jar is for
   * @param freeBytes what a rank has for the steps that shrink to fit
   */
  static EmulationPlan of(
      @Nullable Fp64Emulation wish, List<GpuSpec> gpus, int cuda, double freeBytes) {
    boolean mayPay = gpus.stream().anyMatch(Fp64Emulation::mayPayOn);
    Fp64Emulation mode = wish != null ? wish : mayPay ? Fp64Emulation.IF_FASTER : Fp64Emulation.OFF;
    double bytes = (double) mode.deviceBytes();
    if (mode == Fp64Emulation.OFF || gpus.isEmpty()) {
      return NONE;
    } else if (cuda < 13) {
      return refused("the jar gemmgrid-cuda13");
    } else if (MEMORY_TO_WORKSPACE * bytes > freeBytes) {
      return refused(Sizes.bytes(MEMORY_TO_WORKSPACE * bytes) + " of free memory");
    }
    return new EmulationPlan(
        mode,
        "emulated where cuBLAS can%s, with a workspace of %s"
            .formatted(
                mode == Fp64Emulation.ON ? "" : " and a trial finds it faster",
                Sizes.bytes(bytes)));
  }

  static boolean suits(Operation operation) {
    return operation instanceof MatrixProduct product
        && product.precision() == Precision.FP64
        && Math.min(product.k(), Math.min(product.m(), product.n())) >= Fp64Emulation.LEAST_EDGE;
  }

  private static EmulationPlan refused(String need) {
    return new EmulationPlan(Fp64Emulation.OFF, "not emulated, since that needs " + need);
  }
}
