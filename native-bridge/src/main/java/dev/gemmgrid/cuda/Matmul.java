package dev.gemmgrid.cuda;

import static dev.gemmgrid.cuda.Status.cublas;
import static org.bytedeco.cuda.global.cublas.cublasLtCreate;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmul;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Op;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.bytedeco.cuda.cublas.cublasLtContext;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cublas;
import org.bytedeco.javacpp.DoublePointer;
import org.bytedeco.javacpp.FloatPointer;
import org.bytedeco.javacpp.Pointer;

/** GEMMs by cuBLASLt on one stream, from one thread at a time. */
final class Matmul {
  /** What NVIDIA advises for Hopper and later; older GPUs use less of it. */
  private static final long WORKSPACE_BYTES = 32 << 20;

  /** cuBLASLt takes 64-bit sizes and strides, but has no kernel for those from 2^31 up. */
  private static final long LARGEST_SIZE = 1 << 30;

  private static final int CACHED_PLANS = 256;

  private record Scalars(Pointer zero, Pointer one) {}

  private final CUstream_st stream;
  private final cublasLtContext library = new cublasLtContext();
  private final Pointer workspace;
  private final Scalars floats;
  private final Scalars doubles;
  private final Map<MatmulPlan.Problem, MatmulPlan> plans =
      new LinkedHashMap<>(16, 0.75f, /* accessOrder= */ true);

  Matmul(Context context, CUstream_st stream, Handles owner) {
    this.stream = stream;
    workspace = Pointers.at(context.allocate(WORKSPACE_BYTES, owner));
    cublas("cublasLtCreate", cublasLtCreate(library));
    owner.own(library, cublas::cublasLtDestroy);
    floats =
        new Scalars(
            owner.own(new FloatPointer(1L).put(0f)), owner.own(new FloatPointer(1L).put(1f)));
    doubles =
        new Scalars(
            owner.own(new DoublePointer(1L).put(0d)), owner.own(new DoublePointer(1L).put(1d)));
    owner.own(plans, cached -> cached.values().forEach(MatmulPlan::close));
  }

  void run(Op.Gemm op, DeviceMemory memory) {
    Product.of(op, memory::address).forEachPiece(LARGEST_SIZE, this::launch);
  }

  /** cuBLASLt is column-major and sees each matrix transposed, so it computes C' = B' A'. */
  private void launch(Product product) {
    MatmulPlan plan = plan(MatmulPlan.Problem.of(product));
    Scalars scalars = product.c().type() == ElementType.FP64 ? doubles : floats;
    Pointer c = Pointers.at(product.c().address());
    cublas(
        "cublasLtMatmul",
        cublasLtMatmul(
            library,
            plan.operation(),
            scalars.one,
            Pointers.at(product.b().address()),
            plan.b(),
            Pointers.at(product.a().address()),
            plan.a(),
            product.accumulate() ? scalars.one : scalars.zero,
            c,
            plan.c(),
            c,
            plan.c(),
            plan.algorithm(),
            workspace,
            WORKSPACE_BYTES,
            stream));
  }

  private MatmulPlan plan(MatmulPlan.Problem problem) {
    MatmulPlan plan =
        plans.computeIfAbsent(
            problem, unused -> MatmulPlan.choose(library, problem, WORKSPACE_BYTES));
    if (plans.size() > CACHED_PLANS) {
      Iterator<MatmulPlan> leastRecentFirst = plans.values().iterator();
      leastRecentFirst.next().close();
      leastRecentFirst.remove();
    }
    return plan;
  }
}
