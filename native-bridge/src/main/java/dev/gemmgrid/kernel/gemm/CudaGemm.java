package dev.gemmgrid.kernel.gemm;

import dev.gemmgrid.cuda.blas.BlasEpilogue;
import dev.gemmgrid.cuda.blas.BlasProduct;
import dev.gemmgrid.cuda.blas.Emulator;
import dev.gemmgrid.cuda.blas.Matmul;
import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.nvrtc.Kernels;
import dev.gemmgrid.kernel.map.CudaMap;
import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.kernel.reduce.CudaReduce;
import dev.gemmgrid.kernel.reduce.ReduceStep;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.scalar.ScalarFunction;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;

/** {@link GemmStep} by cuBLASLt, with its epilogue in the same call where that pays. */
public final class CudaGemm {
  private CudaGemm() {}

  /** cuBLASLt should plan for {@code smTarget} SMs, or for all if that is 0. */
  public static List<Launch> launches(
      GemmStep op,
      DeviceMemory memory,
      Kernels kernels,
      Matmul matmul,
      Emulator.Gemms emulator,
      CudaReduce reductions,
      int smTarget) {
    GemmStep.Marks marks = op.marks();
    if (marks != null) {
      return List.of(CudaMarkedGemm.launch(op, marks, memory, kernels));
    }
    if (op.epilogue() instanceof ReduceStep reduce
        && CudaReducedGemm.suits(op, reduce, kernels.capability())) {
      return CudaReducedGemm.launches(op, reduce, memory, reductions);
    }
    BlasProduct product = productOf(op, memory::address);
    Optional<List<Launch>> emulated = emulator.launches(product, smTarget);
    List<Launch> launches =
        new ArrayList<>(emulated.orElseGet(() -> matmul.plain(product, op.tf32(), smTarget)));
    if (op.epilogue() instanceof ReduceStep reduce) {
      launches.addAll(reductions.launches(reduce));
    }
    if (!(op.epilogue() instanceof MapStep epilogue)) {
      return launches;
    }
    Optional<Launch> both =
        EpiloguePattern.of(epilogue)
            .filter(pattern -> emulated.isEmpty() && launches.size() == 1)
            .flatMap(pattern -> fused(op, pattern, memory))
            .flatMap(fused -> matmul.fused(product, fused, op.tf32(), smTarget));
    if (both.isPresent()) {
      return List.of(both.get());
    }
    launches.add(CudaMap.launch(epilogue, memory, kernels));
    return launches;
  }

  static BlasProduct productOf(GemmStep op, ToLongFunction<View> address) {
    return new BlasProduct(
        BlasProduct.Block.of(op.a(), op.transposeA(), address.applyAsLong(op.a()))
            .rows(0, op.c().rows()),
        BlasProduct.Block.of(op.b(), op.transposeB(), address.applyAsLong(op.b()))
            .cols(0, op.c().cols()),
        BlasProduct.Block.of(op.c(), false, address.applyAsLong(op.c())),
        op.accumulate());
  }

  /** Empty unless cuBLASLt can do all of the epilogue, and that pays. */
  private static Optional<BlasEpilogue> fused(
      GemmStep op, EpiloguePattern pattern, DeviceMemory memory) {
    View addend = pattern.addend();
    long bias = memory.addressOrZero(pattern.bias());
    boolean expressible =
        (addend == null || (!op.accumulate() && isNormalFloat(pattern.beta())))
            && isNormalFloat(pattern.alpha())
            && bias % BlasEpilogue.BIAS_ALIGNMENT == 0;
    if (!expressible || !pays(op, pattern)) {
      return Optional.empty();
    }
    double oldWeight = op.accumulate() ? pattern.alpha() : 0;
    return Optional.of(
        new BlasEpilogue(
            BlasEpilogue.code(pattern.activation(), bias != 0),
            pattern.alpha(),
            addend == null ? oldWeight : pattern.beta(),
            memory.address(addend == null ? op.c() : addend),
            bias));
  }

  /**
   * As measured on an H100. cuBLASLt is no faster than a kernel of ours with GELU on FP32 operands,
   * where its error of 5e-6 would also show. In FP64, a bias or a ReLU doubles its time, and its
   * GELU is off by 3e-10. Its ReLU for TF32 turns NaN into zero.
   */
  private static boolean pays(GemmStep op, EpiloguePattern pattern) {
    ScalarFunction activation = pattern.activation();
    return switch (op.a().type()) {
      case FP64 -> activation == null && pattern.bias() == null;
      case FP32 -> activation == null || (activation == ScalarFunction.RELU && !op.tf32());
      default -> true;
    };
  }

  /** cuBLASLt would round any other to FP32's range, or skip a term and with it any NaN. */
  private static boolean isNormalFloat(double scalar) {
    return Math.abs(scalar) >= Float.MIN_NORMAL && Math.abs(scalar) <= Float.MAX_VALUE;
  }
}
