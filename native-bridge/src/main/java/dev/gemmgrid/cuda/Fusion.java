package dev.gemmgrid.cuda;

import static org.bytedeco.cuda.global.cublas.CUBLASLT_EPILOGUE_DEFAULT;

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
}
