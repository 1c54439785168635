package dev.gemmgrid.cuda;

import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_BIAS;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_DEFAULT;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_GELU;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_GELU_BIAS;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_RELU;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_RELU_BIAS;

import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.View;
import dev.gemmgrid.scalar.ScalarFunction;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a cuBLASLt call does besides multiplying: it stores epilogue(alpha A B + beta addend).
 *
 * @param epilogue one of cuBLASLt's
 * @param bias its address, or 0 if there is none
 */
record Fusion(int epilogue, double alpha, double beta, long addend, long bias) {
  static final int BIAS_ALIGNMENT = 16;

  static Fusion none(Product product) {
    return new Fusion(
        CUBLASLT_EPILOGUE_DEFAULT, 1, product.accumulate() ? 1 : 0, product.c().address(), 0);
  }

  /** Empty unless cuBLASLt can do all of the epilogue, and that pays. */
  static Optional<Fusion> of(Op.Gemm op, EpiloguePattern pattern, DeviceMemory memory) {
    View addend = pattern.addend();
    long bias = memory.addressOrZero(pattern.bias());
    boolean expressible =
        (addend == null || (!op.accumulate() && isNormalFloat(pattern.beta())))
            && isNormalFloat(pattern.alpha())
            && bias % BIAS_ALIGNMENT == 0;
    if (!expressible || !pays(op, pattern)) {
      return Optional.empty();
    }
    double oldWeight = op.accumulate() ? pattern.alpha() : 0;
    return Optional.of(
        new Fusion(
            code(pattern.activation(), bias != 0),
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
  private static boolean pays(Op.Gemm op, EpiloguePattern pattern) {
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

  private static int code(@Nullable ScalarFunction activation, boolean bias) {
    if (activation == ScalarFunction.RELU) {
      return bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    } else if (activation == ScalarFunction.GELU) {
      return bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    }
    return bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  }
}
