package dev.gemmgrid.cuda.blas;

import static dev.gemmgrid.cuda.loader.Status.cublas;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_DESC_BIAS_POINTER;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_DESC_EPILOGUE;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_DESC_TRANSA;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_DESC_TRANSB;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK;
import static org.bytedeco.cuda.global.cublas.CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
import static org.bytedeco.cuda.global.cublas.CUBLAS_COMPUTE_32F;
import static org.bytedeco.cuda.global.cublas.CUBLAS_COMPUTE_32F_FAST_TF32;
import static org.bytedeco.cuda.global.cublas.CUBLAS_COMPUTE_32I;
import static org.bytedeco.cuda.global.cublas.CUBLAS_COMPUTE_64F;
import static org.bytedeco.cuda.global.cublas.CUBLAS_OP_N;
import static org.bytedeco.cuda.global.cublas.CUBLAS_OP_T;
import static org.bytedeco.cuda.global.cublas.CUBLAS_STATUS_INVALID_VALUE;
import static org.bytedeco.cuda.global.cublas.CUBLAS_STATUS_NOT_SUPPORTED;
import static org.bytedeco.cuda.global.cublas.CUBLAS_STATUS_SUCCESS;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulAlgoGetHeuristic;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulDescCreate;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulDescSetAttribute;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulPreferenceCreate;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmulPreferenceSetAttribute;
import static org.bytedeco.cuda.global.cublas.cublasLtMatrixLayoutCreate;
import static org.bytedeco.cuda.global.cudart.CUDA_R_16BF;
import static org.bytedeco.cuda.global.cudart.CUDA_R_16F;
import static org.bytedeco.cuda.global.cudart.CUDA_R_32F;
import static org.bytedeco.cuda.global.cudart.CUDA_R_32I;
import static org.bytedeco.cuda.global.cudart.CUDA_R_64F;
import static org.bytedeco.cuda.global.cudart.CUDA_R_8F_E4M3;
import static org.bytedeco.cuda.global.cudart.CUDA_R_8F_E5M2;
import static org.bytedeco.cuda.global.cudart.CUDA_R_8I;

import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.program.ElementType;
import java.util.Optional;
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
  // The preset for CUDA 12 lacks these.
  private static final int CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT = 79;
  private static final int CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR = 38;

  /** A row-major matrix as it is stored, and the power of two that divides its address. */
  record Operand(
      ElementType type, long rows, long cols, long stride, boolean transposed, int alignment) {
    static Operand of(BlasProduct.Block block) {
      BlasProduct.Axis rows = block.transposed() ? block.across() : block.down();
      long cols = (block.transposed() ? block.down() : block.across()).size();
      // A single row has no use for its stride, which may be too large.
      long stride = rows.size() == 1 ? cols : rows.stride();
      return new Operand(
          block.type(),
          rows.size(),
          cols,
          stride,
          block.transposed(),
          alignmentOf(block.address()));
    }

    int dataType() {
      return switch (type) {
        case FP64 -> CUDA_R_64F;
        case FP32 -> CUDA_R_32F;
        case BF16 -> CUDA_R_16BF;
        case FP16 -> CUDA_R_16F;
        case E4M3 -> CUDA_R_8F_E4M3;
        case E5M2 -> CUDA_R_8F_E5M2;
        case INT8 -> CUDA_R_8I;
        case INT32 -> CUDA_R_32I;
        case UINT8, INT16, UINT16 -> throw new IllegalArgumentException("No GEMM takes " + type);
      };
    }
  }

  /**
   * All that the choice of a kernel depends on.
   *
   * @param emulation the address of an {@link EmulationDescriptor}, or 0
   */
  record Problem(
      Operand a,
      Operand b,
      Operand c,
      boolean tf32,
      int epilogue,
      boolean hasBias,
      int addendAlignment,
      int smTarget,
      long emulation) {
    static Problem of(
        BlasProduct product, BlasEpilogue fusion, boolean tf32, int smTarget, long emulation) {
      return new Problem(
          Operand.of(product.a()),
          Operand.of(product.b()),
          Operand.of(product.c()),
          tf32 && product.a().type() == ElementType.FP32,
          fusion.epilogue(),
          fusion.bias() != 0,
          alignmentOf(fusion.addend()),
          smTarget,
          emulation);
    }

    int scaleType() {
      return c.type.bytes() == Short.BYTES ? CUDA_R_32F : c.dataType();
    }

    /** FP8's fast accumulation is a setting of its own, which stays off. */
    int computeType() {
      return switch (c.type) {
        case FP64 -> emulation != 0 ? CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT : CUBLAS_COMPUTE_64F;
        case INT32 -> CUBLAS_COMPUTE_32I;
        default -> tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
      };
    }
  }

  /** Empty if cuBLASLt has no kernel for the problem. */
  static Optional<MatmulPlan> choose(
      cublasLtContext library, Problem problem, long workspaceBytes) {
    return Handles.build(
        handles -> {
          var operation = operation(problem, handles);
          var a = layout(problem.a, handles);
          var b = layout(problem.b, handles);
          var c = layout(problem.c, handles);
          var preference = preference(problem, workspaceBytes, handles);
          var best = handles.own(new cublasLtMatmulHeuristicResult_t());
          int[] found = new int[1];
          int status =
              cublasLtMatmulAlgoGetHeuristic(
                  library, operation, b, a, c, c, preference, 1, best, found);
          // An epilogue that does not go with the types may count as an invalid value.
          if (status != CUBLAS_STATUS_NOT_SUPPORTED && status != CUBLAS_STATUS_INVALID_VALUE) {
            cublas("cublasLtMatmulAlgoGetHeuristic", status);
          }
          if (status != CUBLAS_STATUS_SUCCESS || found[0] == 0) {
            handles.close();
            return Optional.empty();
          }
          return Optional.of(new MatmulPlan(operation, a, b, c, best.algo(), handles));
        });
  }

  /** For the next call. cuBLASLt refuses a bias that the epilogue does not use. */
  void setBias(long address) {
    setLong(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, address);
  }

  @Override
  public void close() {
    handles.close();
  }

  private static int alignmentOf(long address) {
    return (int) Long.lowestOneBit(address | DeviceMemory.ALIGNMENT);
  }

  private static cublasLtMatmulDescOpaque_t operation(Problem problem, Handles owner) {
    Pointer created =
        Pointers.returnedBy(
            slot ->
                cublas(
                    "cublasLtMatmulDescCreate",
                    cublasLtMatmulDescCreate(slot, problem.computeType(), problem.scaleType())));
    var operation =
        owner.own(new cublasLtMatmulDescOpaque_t(created), cublas::cublasLtMatmulDescDestroy);
    setInt(
        operation, CUBLASLT_MATMUL_DESC_TRANSA, problem.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    setInt(
        operation, CUBLASLT_MATMUL_DESC_TRANSB, problem.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    setInt(operation, CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, problem.smTarget);
    setInt(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, problem.epilogue);
    if (problem.emulation != 0) {
      setLong(operation, CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR, problem.emulation);
    }
    if (problem.hasBias) {
      // The heuristic looks only at the address's alignment.
      setLong(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, BlasEpilogue.BIAS_ALIGNMENT);
      // Left unset, it would be BF16 beside FP8 operands.
      setInt(operation, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, problem.c.dataType());
    }
    return operation;
  }

  private static void setInt(cublasLtMatmulDescOpaque_t operation, int attribute, int value) {
    set(operation, attribute, new IntPointer(1L).put(value));
  }

  private static void setLong(cublasLtMatmulDescOpaque_t operation, int attribute, long value) {
    set(operation, attribute, new LongPointer(1L).put(value));
  }

  /** Frees {@code value}. */
  private static void set(cublasLtMatmulDescOpaque_t operation, int attribute, Pointer value) {
    try (value) {
      cublas(
          "cublasLtMatmulDescSetAttribute",
          cublasLtMatmulDescSetAttribute(operation, attribute, value, value.sizeof()));
    }
  }

  private static cublasLtMatrixLayoutOpaque_t layout(Operand matrix, Handles owner) {
    long height = matrix.cols;
    long width = matrix.rows;
    Pointer created =
        Pointers.returnedBy(
            slot ->
                cublas(
                    "cublasLtMatrixLayoutCreate",
                    cublasLtMatrixLayoutCreate(
                        slot, matrix.dataType(), height, width, matrix.stride)));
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
    if (problem.c.type.bytes() == Short.BYTES) {
      // The parts of a split sum must not be rounded to 16 bits before they are added.
      prefer(
          preference,
          CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
          new IntPointer(1L).put(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
    }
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
        new IntPointer(1L).put(problem.addendAlignment));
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
