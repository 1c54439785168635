package dev.gemmgrid.benchmark

import dev.gemmgrid.benchmark.Cuda.{check, releaseLater}
import org.bytedeco.cuda.cublas._
import org.bytedeco.cuda.global.cublas._
import org.bytedeco.cuda.global.cudart.CUDA_R_64F
import org.bytedeco.javacpp.{DoublePointer, LongPointer, Pointer, PointerPointer}
import scala.util.Using

/** One FP64 cuBLASLt call on square matrices, with the kernel that its heuristic ranks first. */
final class BareGemm(size: Long, use: Using.Manager) {
  private val workspaceBytes = 32L << 20
  private val workspace = Cuda.deviceMemory(workspaceBytes, use)
  private val one = use(new DoublePointer(1L)).put(0L, 1.0)
  private val zero = use(new DoublePointer(1L)).put(0L, 0.0)

  private val library = new cublasLtContext()
  check("cublasLtCreate", cublasLtCreate(library))
  releaseLater(use)(cublasLtDestroy(library))

  private val operation = new cublasLtMatmulDescOpaque_t(
    created("cublasLtMatmulDescCreate", cublasLtMatmulDescCreate(_, CUBLAS_COMPUTE_64F, CUDA_R_64F))
  )
  releaseLater(use)(cublasLtMatmulDescDestroy(operation))

  private val layout = new cublasLtMatrixLayoutOpaque_t(
    created(
      "cublasLtMatrixLayoutCreate",
      cublasLtMatrixLayoutCreate(_, CUDA_R_64F, size, size, size)
    )
  )
  releaseLater(use)(cublasLtMatrixLayoutDestroy(layout))

  private val kernel = chooseKernel()

  /**
   * Enqueues `c = a b` for row-major matrices, which column-major cuBLAS takes in swapped order.
   */
  def enqueue(a: Pointer, b: Pointer, c: Pointer): Unit = check(
    "cublasLtMatmul",
    // format: off
    cublasLtMatmul(library, operation, one, b, layout, a, layout, zero, c, layout, c, layout,
      kernel, workspace, workspaceBytes, null)
    // format: on
  )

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
      cublasLtMatmulAlgoGetHeuristic(library, operation, layout, layout, layout, layout,
        preference, 1, best, found)
      // format: on
    )
    if (found(0) == 0) sys.error(s"cuBLASLt has no FP64 kernel for size $size")
    best.algo()
  }

  private def created(call: String, create: PointerPointer[Pointer] => Int): Pointer = {
    val handle = use(new PointerPointer[Pointer](1L))
    check(call, create(handle))
    handle.get(0L)
  }
}
