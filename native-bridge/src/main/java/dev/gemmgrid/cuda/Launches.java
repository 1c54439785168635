package dev.gemmgrid.cuda;

import dev.gemmgrid.cuda.blas.Emulator;
import dev.gemmgrid.cuda.blas.Matmul;
import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.memory.DeviceMemory;
import dev.gemmgrid.cuda.nvrtc.Kernels;
import dev.gemmgrid.cuda.solver.CudaFactor;
import dev.gemmgrid.kernel.copy.CopyStep;
import dev.gemmgrid.kernel.copy.CopyTables;
import dev.gemmgrid.kernel.copy.CudaCopy;
import dev.gemmgrid.kernel.factor.FactorStep;
import dev.gemmgrid.kernel.gemm.CudaGemm;
import dev.gemmgrid.kernel.gemm.CudaSplitGemm;
import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.kernel.gemm.SplitGemmStep;
import dev.gemmgrid.kernel.map.CudaMap;
import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.kernel.reduce.CudaReduce;
import dev.gemmgrid.kernel.reduce.MergeStep;
import dev.gemmgrid.kernel.reduce.ReduceStep;
import dev.gemmgrid.kernel.search.CudaRound;
import dev.gemmgrid.kernel.search.CudaScan;
import dev.gemmgrid.kernel.search.KeepBestStep;
import dev.gemmgrid.kernel.search.ListPairsStep;
import dev.gemmgrid.kernel.search.RoundStep;
import dev.gemmgrid.kernel.sift.AddListStep;
import dev.gemmgrid.kernel.sift.CudaSift;
import dev.gemmgrid.kernel.sift.SiftStep;
import dev.gemmgrid.kernel.sparse.CudaSparse;
import dev.gemmgrid.kernel.sparse.ExpandStep;
import dev.gemmgrid.kernel.sparse.SparseProductStep;
import dev.gemmgrid.kernel.zero.CudaZero;
import dev.gemmgrid.kernel.zero.ZeroStep;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Watch;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;

/**
 * The launches for each operation of a program that needs only the GPU. They are worked out, and
 * their kernels compiled, before any lane starts, so none of that shows as a step's time.
 */
final class Launches {
  private final IdentityHashMap<Op, List<Launch>> byOp = new IdentityHashMap<>();
  private final Kernels kernels;
  private final Matmul matmul;
  private final Emulator.Gemms emulated;
  private final DeviceMemory memory;
  private final CopyTables tables;
  private final CudaReduce reductions;
  private final CudaFactor factorizations;
  private final int smTarget;

  Launches(
      Program program,
      Engines engines,
      DeviceMemory memory,
      CopyTables tables,
      Watch watch,
      Handles owner) {
    this.kernels = engines.kernels();
    this.matmul = engines.matmul();
    this.emulated =
        engines
            .emulator()
            .forProgram(
                program.hints().emulation(),
                memory.emulationAddress(),
                engines.streams().of(Lane.MATH),
                owner);
    this.memory = memory;
    this.tables = tables;
    this.reductions = new CudaReduce(memory, kernels, engines.scratch());
    this.factorizations =
        new CudaFactor(
            engines.solver(),
            kernels,
            engines.scratch(),
            engines.allocator(),
            memory,
            watch,
            owner);
    int spared = program.hints().collectiveSms();
    this.smTarget = spared == 0 ? 0 : Math.max(1, engines.context().sms() - spared);
    engines.context().bind();
    for (Op.Compute step : program.ops(Op.Compute.class).toList()) {
      watch.check();
      byOp.put(step, translate(step));
      watch.progress();
    }
    kernels.loadWanted(watch);
  }

  List<Launch> of(Op op) {
    return Objects.requireNonNull(byOp.get(op), "The operation is not one of the program's");
  }

  private List<Launch> translate(Op.Compute step) {
    return switch (step.kind()) {
      case GEMM ->
          CudaGemm.launches(
              (GemmStep) step, memory, kernels, matmul, emulated, reductions, smTarget);
      case SPLIT_GEMM ->
          CudaSplitGemm.launches((SplitGemmStep) step, memory, kernels, this::translate);
      case FACTOR -> List.of(factorizations.launch((FactorStep) step));
      case SPARSE_PRODUCT -> CudaSparse.launches((SparseProductStep) step, memory, kernels);
      case EXPAND -> CudaSparse.launches((ExpandStep) step, memory, kernels);
      case SIFT -> CudaSift.launches((SiftStep) step, memory, kernels);
      case ADD_LIST -> List.of(CudaSift.launch((AddListStep) step, memory, kernels));
      case ZERO -> CudaZero.launches((ZeroStep) step, memory);
      case COPY -> CudaCopy.launches((CopyStep) step, memory, kernels, tables);
      case MAP -> List.of(CudaMap.launch((MapStep) step, memory, kernels));
      case REDUCE -> reductions.launches((ReduceStep) step);
      case MERGE -> List.of(reductions.launch((MergeStep) step));
      case ROUND -> CudaRound.launches((RoundStep) step, memory, kernels);
      case KEEP_BEST -> CudaScan.launches((KeepBestStep) step, memory, kernels, this::translate);
      case LIST_PAIRS -> CudaScan.launches((ListPairsStep) step, memory, kernels, this::translate);
    };
  }
}
