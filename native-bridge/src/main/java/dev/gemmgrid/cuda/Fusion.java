package dev.gemmgrid.cuda;

import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_BIAS;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_DEFAULT;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_GELU;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_GELU_BIAS;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_RELU;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_RELU_BIAS;

import dev.gemmgrid.program.Activation;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Epilogue;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.View;
import java.util.Optional;

/**
 * What a cuBLASLt call does besides multiplying: it stores epilogue(alpha A B + beta addend).
 *
 * @param epilogue one of cuBLASLt's
 * @param scalarsOnDevice whether a kernel has left the true alpha and beta in device memory
 * @param bias its address, or 0 if there is none
 */
record Fusion(
    int epilogue, double alpha, double beta, boolean scalarsOnDevice, long addend, long bias) {
  static final int BIAS_ALIGNMENT = 16;

  static Fusion none(Product product) {
    return new Fusion(
        CUBLASLT_EPILOGUE_DEFAULT,
        1,
        product.accumulate() ? 1 : 0,
        false,
        product.c().address(),
        0);
  }

  /** Empty unless all of the epilogue can be fused, since any rest would still take a full pass. */
  static Optional<Fusion> of(Op.Gemm op, Epilogue epilogue, DeviceMemory memory) {
    View addend = epilogue.addend();
    long bias = memory.addressOrZero(epilogue.bias());
    boolean expressible =
        (addend == null || (!op.accumulate() && isNormalFloat(epilogue.beta())))
            && isNormalFloat(epilogue.alpha())
            && (epilogue.peaks().isEmpty() || op.c().type() == ElementType.FP32)
            && bias % BIAS_ALIGNMENT == 0;
    if (!expressible || !pays(op, epilogue)) {
      return Optional.empty();
    }
    double oldWeight = op.accumulate() ? epilogue.alpha() : 0;
    return Optional.of(
        new Fusion(
            code(epilogue.activation(), bias != 0),
            epilogue.alpha(),
            addend == null ? oldWeight : epilogue.beta(),
            !epilogue.peaks().isEmpty(),
            memory.address(addend == null ? op.c() : addend),
            bias));
  }

  /**
   * As measured on an H100. cuBLASLt is no faster than a kernel of ours with a pre-activation, nor
   * with GELU on FP32 operands, where its error of 5e-6 would also show. In FP64, a bias or a ReLU
   * doubles its time, and its GELU is off by 3e-10. Its ReLU for TF32 turns NaN into zero.
   */
  private static boolean pays(Op.Gemm op, Epilogue epilogue) {
    Activation activation = epilogue.activation();
    if (epilogue.preActivation() != null) {
      return false;
    }
    return switch (op.a().type()) {
      case FP64 -> activation == Activation.NONE && epilogue.bias() == null;
      case FP32 -> activation == Activation.NONE || (activation == Activation.RELU && !op.tf32());
      default -> true;
    };
  }

  /** cuBLASLt would round any other to FP32's range, or skip a term and with it any NaN. */
  private static boolean isNormalFloat(double scalar) {
    return Math.abs(scalar) >= Float.MIN_NORMAL && Math.abs(scalar) <= Float.MAX_VALUE;
  }

  private static int code(Activation activation, boolean bias) {
    return switch (activation) {
      case NONE -> bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
      case RELU -> bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
      case GELU -> bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
      case RELU_BACKWARD, GELU_BACKWARD ->
          throw new IllegalArgumentException(activation + " needs a pre-activation");
    };
  }
}
