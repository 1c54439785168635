package dev.gemmgrid.cuda.blas;

import static dev.gemmgrid.cuda.loader.Status.cublas;
import static org.bytedeco.cuda.global.cublas.cublasLtCreate;
import static org.bytedeco.cuda.global.cublas.cublasLtMatmul;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.ElementType;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.bytedeco.cuda.cublas.cublasLtContext;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cublas;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;
import org.jspecify.annotations.Nullable;

/** GEMMs by cuBLASLt on one stream at a time, from one thread at a time. */
public final class Matmul {
  /** What NVIDIA advises for Hopper and later; older GPUs use less of it. */
  private static final long WORKSPACE_BYTES = 32 << 20;

  /** cuBLASLt takes 64-bit sizes and strides, but has no kernel for those from 2^31 up. */
  private static final long LARGEST_SIZE = 1 << 30;

  private static final int CACHED_PLANS = 256;

  /** From alpha to beta. */
  private static final int SCALAR_BYTES = 16;

  /** The device memory of an emulated call: its workspace, and an int for the bits that it kept. */
  record Emulation(long workspace, long workspaceBytes, long bitCount) {}

  private record Call(
      Matmul matmul,
      BlasProduct product,
      BlasEpilogue fusion,
      MatmulPlan.Problem problem,
      @Nullable Emulation emulation)
      implements Launch {
    @Override
    public void enqueue(CUstream_st stream) {
      matmul.launch(this, stream);
    }

    long workspaceBytes() {
      return emulation == null ? WORKSPACE_BYTES : emulation.workspaceBytes;
    }
  }

  private final Gpu gpu;

  private final cublasLtContext library = new cublasLtContext();
  private final Pointer workspace;
  private final Handles owner;
  private final BytePointer scalarsOnHost;
  private final Map<MatmulPlan.Problem, Optional<MatmulPlan>> plans =
      new LinkedHashMap<>(16, 0.75f, /* accessOrder= */ true);
  private @Nullable EmulationDescriptor descriptor;

  public Matmul(Context context, Handles owner) {
    gpu = context.gpu();
    this.owner = owner;
    workspace = Pointers.at(context.allocate(WORKSPACE_BYTES, owner));
    scalarsOnHost = owner.own(new BytePointer(2 * SCALAR_BYTES));
    cublas("cublasLtCreate", cublasLtCreate(library));
    owner.own(library, cublas::cublasLtDestroy);
    owner.own(plans, cached -> cached.values().forEach(plan -> plan.ifPresent(MatmulPlan::close)));
  }

  /**
   * The product without its epilogue, in as many calls as its size takes.
   *
   * @param smTarget the SMs that cuBLASLt should plan for; 0 for all
   */
  public List<Launch> plain(BlasProduct product, boolean tf32, int smTarget) {
    gpu.spec().requireProducts(gpu.name(), product.a().type(), tf32);
    List<Launch> calls = new ArrayList<>();
    product.forEachPiece(
        LARGEST_SIZE, piece -> calls.add(call(piece, BlasEpilogue.none(piece), tf32, smTarget)));
    return calls;
  }

  /** A product that takes one call, with its epilogue, if cuBLASLt has a kernel for both. */
  public Optional<Launch> fused(
      BlasProduct product, BlasEpilogue fusion, boolean tf32, int smTarget) {
    Call call = call(product, fusion, tf32, smTarget);
    return plan(call).map(plan -> call);
  }

  boolean canEmulate() {
    if (descriptor == null) {
      descriptor = EmulationDescriptor.create(owner);
    }
    return descriptor != null;
  }

  /** A product of doubles by emulation, if it {@link #canEmulate} and cuBLASLt has a kernel. */
  Optional<Launch> emulated(BlasProduct product, Emulation memory, int smTarget) {
    BlasEpilogue none = BlasEpilogue.none(product);
    long settings = Objects.requireNonNull(descriptor).address();
    var problem = MatmulPlan.Problem.of(product, none, false, smTarget, settings);
    var call = new Call(this, product, none, problem, memory);
    descriptor.reportBitsAt(memory.bitCount);
    return plan(call).map(plan -> call);
  }

  private Call call(BlasProduct product, BlasEpilogue fusion, boolean tf32, int smTarget) {
    return new Call(
        this, product, fusion, MatmulPlan.Problem.of(product, fusion, tf32, smTarget, 0), null);
  }

  /** cuBLASLt is column-major and sees each matrix transposed, so it computes C' = B' A'. */
  private void launch(Call call, CUstream_st stream) {
    BlasProduct product = call.product;
    BlasEpilogue fusion = call.fusion;
    MatmulPlan plan =
        plan(call)
            .orElseThrow(
                () ->
                    new DeviceException(
                        "cuBLASLt has no kernel on " + gpu.name() + " for " + call.problem));
    if (fusion.bias() != 0) {
      plan.setBias(fusion.bias());
    }
    Emulation emulation = call.emulation;
    if (emulation != null) {
      Objects.requireNonNull(descriptor).reportBitsAt(emulation.bitCount);
    }
    putScalar(0, fusion.alpha(), product.c().type());
    putScalar(SCALAR_BYTES, fusion.beta(), product.c().type());
    long scalars = scalarsOnHost.address();
    cublas(
        "cublasLtMatmul",
        cublasLtMatmul(
            library,
            plan.operation(),
            Pointers.at(scalars),
            Pointers.at(product.b().address()),
            plan.b(),
            Pointers.at(product.a().address()),
            plan.a(),
            Pointers.at(scalars + SCALAR_BYTES),
            Pointers.at(fusion.addend()),
            plan.c(),
            Pointers.at(product.c().address()),
            plan.c(),
            plan.algorithm(),
            emulation == null ? workspace : Pointers.at(emulation.workspace),
            call.workspaceBytes(),
            stream));
  }

  private void putScalar(int offset, double value, ElementType type) {
    switch (type) {
      case FP64 -> scalarsOnHost.putDouble(offset, value);
      case INT32 -> scalarsOnHost.putInt(offset, (int) value);
      default -> scalarsOnHost.putFloat(offset, (float) value);
    }
  }

  private Optional<MatmulPlan> plan(Call call) {
    Optional<MatmulPlan> plan =
        plans.computeIfAbsent(
            call.problem, problem -> MatmulPlan.choose(library, problem, call.workspaceBytes()));
    if (plans.size() > CACHED_PLANS) {
      Iterator<Optional<MatmulPlan>> leastRecentFirst = plans.values().iterator();
      leastRecentFirst.next().ifPresent(MatmulPlan::close);
      leastRecentFirst.remove();
    }
    return plan;
  }
}
