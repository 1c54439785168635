package dev.gemmgrid.benchmark

import dev.gemmgrid.benchmark.Cuda.{check, releaseLater}
import org.bytedeco.cuda.cublas._
import org.bytedeco.cuda.global.cublas._
import org.bytedeco.cuda.global.cudart.{CUDA_R_32F, CUDA_R_32I, CUDA_R_64F}
import org.bytedeco.javacpp.{
  DoublePointer,
  FloatPointer,
  IntPointer,
  LongPointer,
  Pointer,
  PointerPointer
}
import scala.util.Using

/** One cuBLASLt call on square matrices, with the kernel that its heuristic ranks first. */
final class BareGemm(size: Long, use: Using.Manager, arithmetic: Arithmetic = Arithmetic.Fp64) {
  private val workspaceBytes = 32L << 20
  private val workspace = Cuda.deviceMemory(workspaceBytes, use)
  private val (computeType, sumType) = arithmetic match {
    case Arithmetic.Fp64 => (CUBLAS_COMPUTE_64F, CUDA_R_64F)
    case Arithmetic.Tf32 => (CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F)
    case Arithmetic.Int8 => (CUBLAS_COMPUTE_32I, CUDA_R_32I)
    case _               => (CUBLAS_COMPUTE_32F, CUDA_R_32F)
  }
  private val one: Pointer = arithmetic match {
    case Arithmetic.Fp64 => use(new DoublePointer(1L)).put(0L, 1.0)
    case Arithmetic.Int8 => use(new IntPointer(1L)).put(0L, 1)
    case _               => use(new FloatPointer(1L)).put(0L, 1.0f)
  }

  /** Eight bytes of zeros are zero in every type. */
  private val zero = use(new DoublePointer(1L)).put(0L, 0.0)

  private val library = new cublasLtContext()
  check("cublasLtCreate", cublasLtCreate(library))
  releaseLater(use)(cublasLtDestroy(library))

  private val operation = new cublasLtMatmulDescOpaque_t(
    created("cublasLtMatmulDescCreate", cublasLtMatmulDescCreate(_, computeType, sumType))
  )
  releaseLater(use)(cublasLtMatmulDescDestroy(operation))
  // The 8-bit kernels want the inner axis contiguous in both operands.
  if (arithmetic.isScaled) {
    check(
      "cublasLtMatmulDescSetAttribute",
      cublasLtMatmulDescSetAttribute(
        operation,
        CUBLASLT_MATMUL_DESC_TRANSA,
        use(new IntPointer(1L)).put(0L, CUBLAS_OP_T),
        Integer.BYTES.toLong
      )
    )
  }

  private val ofA = layout(arithmetic.left.cudaType)
  private val ofB = layout(arithmetic.right.cudaType)
  private val ofC = layout(sumType)

  private val kernel = chooseKernel()

  /**
   * Enqueues `c = a b` for row-major matrices, which column-major cuBLAS takes in swapped order.
   */
  def enqueue(a: Pointer, b: Pointer, c: Pointer): Unit = check(
    "cublasLtMatmul",
    // format: off
    cublasLtMatmul(library, operation, one, b, ofB, a, ofA, zero, c, ofC, c, ofC,
      kernel, workspace, workspaceBytes, null)
    // format: on
  )

  private def layout(cellType: Int): cublasLtMatrixLayoutOpaque_t = {
    val layout = new cublasLtMatrixLayoutOpaque_t(
      created(
        "cublasLtMatrixLayoutCreate",
        cublasLtMatrixLayoutCreate(_, cellType, size, size, size)
      )
    )
    releaseLater(use)(cublasLtMatrixLayoutDestroy(layout))
    layout
  }

  private def chooseKernel(): cublasLtMatmulAlgo_t = {
    val preference = new cublasLtMatmulPreferenceOpaque_t(
      created("cublasLtMatmulPreferenceCreate", cublasLtMatmulPreferenceCreate(_))
    )
    releaseLater(use)(cublasLtMatmulPreferenceDestroy(preference))
    check(
      "cublasLtMatmulPreferenceSetAttribute",
      cublasLtMatmulPreferenceSetAttribute(
        preference,
        CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
        use(new LongPointer(1L)).put(0L, workspaceBytes),
        java.lang.Long.BYTES.toLong
      )
    )
    val best = use(new cublasLtMatmulHeuristicResult_t())
    val found = Array(0)
    check(
      "cublasLtMatmulAlgoGetHeuristic",
      // format: off
      cublasLtMatmulAlgoGetHeuristic(library, operation, ofB, ofA, ofC, ofC,
        preference, 1, best, found)
      // format: on
    )
    if (found(0) == 0) sys.error(s"cuBLASLt has no $arithmetic kernel for size $size")
    best.algo()
  }

  private def created(call: String, create: PointerPointer[Pointer] => Int): Pointer = {
    val handle = use(new PointerPointer[Pointer](1L))
    check(call, create(handle))
    handle.get(0L)
  }
}
