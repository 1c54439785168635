package dev.gemmgrid.cuda.blas;

import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_BIAS;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_DEFAULT;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_GELU;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_GELU_BIAS;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_RELU;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_RELU_BIAS;

import dev.gemmgrid.scalar.ScalarFunction;
import org.jspecify.annotations.Nullable;

/**
 * What a cuBLASLt call does besides multiplying: it stores epilogue(alpha A B + beta addend).
 *
 * @param epilogue one of cuBLASLt's
 * @param bias its address, or 0 if there is none
 */
public record BlasEpilogue(int epilogue, double alpha, double beta, long addend, long bias) {
  public static final int BIAS_ALIGNMENT = 16;

  static BlasEpilogue none(BlasProduct product) {
    return new BlasEpilogue(
        CUBLASLT_EPILOGUE_DEFAULT, 1, product.accumulate() ? 1 : 0, product.c().address(), 0);
  }

  /** For RELU, GELU or no activation. */
  public static int code(@Nullable ScalarFunction activation, boolean bias) {
    if (activation == ScalarFunction.RELU) {
      return bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    } else if (activation == ScalarFunction.GELU) {
      return bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    }
    return bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  }
}
