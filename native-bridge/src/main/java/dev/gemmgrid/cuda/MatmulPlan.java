package dev.gemmgrid.cuda;

import static dev.gemmgrid.cuda.Status.cublas;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_DESC_TRANSA;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_DESC_TRANSB;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLAS_COMPUTE_32F;
import static org.bytedeco.cuda.global.cublas.CUBLAS_COMPUTE_64F;
import static org.bytedeco.cuda.global.cublas.CUBLAS_OP_N;
import static org.bytedeco.cuda.global.cublas.CUBLAS_OP_T;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulAlgoGetHeuristic;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulDescCreate;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulDescSetAttribute;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulPreferenceCreate;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulPreferenceSetAttribute;
import static org.bytedeco.cuda.global.cublas.cublasLtMatrixLayoutCreate;
import static org.bytedeco.cuda.global.cudart.CUDA_R_32F;
import static org.bytedeco.cuda.global.cudart.CUDA_R_64F;

import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.ElementType;
import org.bytedeco.cuda.cublas.cublasLtContext;
import org.bytedeco.cuda.cublas.cublasLtMatmulAlgo_t;
import org.bytedeco.cuda.cublas.cublasLtMatmulDescOpaque_t;
import org.bytedeco.cuda.cublas.cublasLtMatmulHeuristicResult_t;
import org.bytedeco.cuda.cublas.cublasLtMatmulPreferenceOpaque_t;
import org.bytedeco.cuda.cublas.cublasLtMatrixLayoutOpaque_t;
import org.bytedeco.cuda.global.cublas;
import org.bytedeco.javacpp.IntPointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.Pointer;

/**
 * The descriptors of one shape of GEMM, and the kernel that cuBLASLt's heuristic chose for it. Our
 * B is cuBLASLt's operand A, and the other way round.
 */
record MatmulPlan(
    cublasLtMatmulDescOpaque_t operation,
    cublasLtMatrixLayoutOpaque_t a,
    cublasLtMatrixLayoutOpaque_t b,
    cublasLtMatrixLayoutOpaque_t c,
    cublasLtMatmulAlgo_t algorithm,
    Handles handles)
    implements AutoCloseable {

  /** A row-major matrix as it is stored, and the power of two that divides its address. */
  record Operand(long rows, long cols, long stride, boolean transposed, int alignment) {
    static Operand of(Product.Block block) {
      Product.Axis rows = block.transposed() ? block.across() : block.down();
      long cols = (block.transposed() ? block.down() : block.across()).size();
      // A single row has no use for its stride, which may be too large.
      long stride = rows.size() == 1 ? cols : rows.stride();
      long alignment = Long.lowestOneBit(block.address() | DeviceMemory.ALIGNMENT);
      return new Operand(rows.size(), cols, stride, block.transposed(), (int) alignment);
    }
  }

  /** All that the choice of a kernel depends on. */
  record Problem(ElementType type, Operand a, Operand b, Operand c) {
    static Problem of(Product product) {
      return new Problem(
          product.c().type(),
          Operand.of(product.a()),
          Operand.of(product.b()),
          Operand.of(product.c()));
    }

    int dataType() {
      return type == ElementType.FP64 ? CUDA_R_64F : CUDA_R_32F;
    }

    /** Neither lets cuBLASLt round the operands to TF32. */
    int computeType() {
      return type == ElementType.FP64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    }
  }

  static MatmulPlan choose(cublasLtContext library, Problem problem, long workspaceBytes) {
    return Handles.build(
        handles -> {
          var operation = operation(problem, handles);
          var a = layout(problem.a, problem.dataType(), handles);
          var b = layout(problem.b, problem.dataType(), handles);
          var c = layout(problem.c, problem.dataType(), handles);
          var preference = preference(problem, workspaceBytes, handles);
          var best = handles.own(new cublasLtMatmulHeuristicResult_t());
          int[] found = new int[1];
          cublas(
              "cublasLtMatmulAlgoGetHeuristic",
              cublasLtMatmulAlgoGetHeuristic(
                  library, operation, b, a, c, c, preference, 1, best, found));
          if (found[0] == 0) {
            throw new DeviceException("cuBLASLt has no kernel for " + problem);
          }
          return new MatmulPlan(operation, a, b, c, best.algo(), handles);
        });
  }

  @Override
  public void close() {
    handles.close();
  }

  private static cublasLtMatmulDescOpaque_t operation(Problem problem, Handles owner) {
    Pointer created =
        Pointers.returnedBy(
            slot ->
                cublas(
                    "cublasLtMatmulDescCreate",
                    cublasLtMatmulDescCreate(slot, problem.computeType(), problem.dataType())));
    var operation =
        owner.own(new cublasLtMatmulDescOpaque_t(created), cublas::cublasLtMatmulDescDestroy);
    setTranspose(operation, CUBLASLT_MATMUL_DESC_TRANSA, problem.b.transposed);
    setTranspose(operation, CUBLASLT_MATMUL_DESC_TRANSB, problem.a.transposed);
    return operation;
  }

  private static void setTranspose(
      cublasLtMatmulDescOpaque_t operation, int attribute, boolean transpose) {
    try (var value = new IntPointer(1L).put(transpose ? CUBLAS_OP_T : CUBLAS_OP_N)) {
      cublas(
          "cublasLtMatmulDescSetAttribute",
          cublasLtMatmulDescSetAttribute(operation, attribute, value, Integer.BYTES));
    }
  }

  private static cublasLtMatrixLayoutOpaque_t layout(Operand matrix, int dataType, Handles owner) {
    long height = matrix.cols;
    long width = matrix.rows;
    Pointer created =
        Pointers.returnedBy(
            slot ->
                cublas(
                    "cublasLtMatrixLayoutCreate",
                    cublasLtMatrixLayoutCreate(slot, dataType, height, width, matrix.stride)));
    return owner.own(
        new cublasLtMatrixLayoutOpaque_t(created), cublas::cublasLtMatrixLayoutDestroy);
  }

  private static cublasLtMatmulPreferenceOpaque_t preference(
      Problem problem, long workspaceBytes, Handles owner) {
    Pointer created =
        Pointers.returnedBy(
            slot -> cublas("cublasLtMatmulPreferenceCreate", cublasLtMatmulPreferenceCreate(slot)));
    var preference =
        owner.own(
            new cublasLtMatmulPreferenceOpaque_t(created), cublas::cublasLtMatmulPreferenceDestroy);
    prefer(
        preference,
        CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
        new LongPointer(1L).put(workspaceBytes));
    prefer(
        preference,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
        new IntPointer(1L).put(problem.b.alignment));
    prefer(
        preference,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        new IntPointer(1L).put(problem.a.alignment));
    prefer(
        preference,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
        new IntPointer(1L).put(problem.c.alignment));
    prefer(
        preference,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
        new IntPointer(1L).put(problem.c.alignment));
    return preference;
  }

  /** Frees {@code value}. */
  private static void prefer(
      cublasLtMatmulPreferenceOpaque_t preference, int attribute, Pointer value) {
    try (value) {
      cublas(
          "cublasLtMatmulPreferenceSetAttribute",
          cublasLtMatmulPreferenceSetAttribute(preference, attribute, value, value.sizeof()));
    }
  }
}
