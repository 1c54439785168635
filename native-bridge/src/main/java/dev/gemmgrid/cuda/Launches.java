package dev.gemmgrid.cuda;

import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Op.Placement;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Score;
import dev.gemmgrid.program.View;
import dev.gemmgrid.program.Watch;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * The launches for each operation of a program that needs only the GPU. They are worked out, and
 * their kernels compiled, before any lane starts, so none of that shows as a step's time.
 */
final class Launches {
  private final IdentityHashMap<Op, List<Launch>> byOp = new IdentityHashMap<>();
  private final Kernels kernels;
  private final Matmul matmul;
  private final DeviceMemory memory;
  private final CopyTables tables;
  private final CudaReduce reductions;
  private final int smTarget;

  Launches(Program program, Engines engines, DeviceMemory memory, CopyTables tables, Watch watch) {
    this.kernels = engines.kernels();
    this.matmul = engines.matmul();
    this.memory = memory;
    this.tables = tables;
    this.reductions = new CudaReduce(memory, kernels, engines.scratch());
    int spared = program.hints().collectiveSms();
    this.smTarget = spared == 0 ? 0 : Math.max(1, engines.context().sms() - spared);
    engines.context().bind();
    for (Program.Step step : program.steps()) {
      watch.check();
      byOp.put(step.op(), translate(step.op()));
      watch.progress();
    }
    kernels.loadWanted(watch);
  }

  List<Launch> of(Op op) {
    return Objects.requireNonNull(byOp.get(op), "The operation is not one of the program's");
  }

  private List<Launch> translate(Op op) {
    if (op instanceof Op.Gemm gemm) {
      return gemm(gemm);
    } else if (op instanceof Op.Zero zero) {
      return zero.target().isEmpty() ? List.of() : List.of(clear(zero.target()));
    } else if (op instanceof Op.Copy copy) {
      requireWithinViews(copy);
      return PlainCopy.suits(copy) ? PlainCopy.launches(copy, memory) : List.of(copy(copy));
    } else if (op instanceof Op.Map map) {
      return List.of(CudaMap.launch(map, memory, kernels));
    } else if (op instanceof Op.Reduce reduce) {
      return reductions.launches(reduce);
    } else if (op instanceof Op.Merge merge) {
      return List.of(reductions.launch(merge));
    } else if (op instanceof Op.Sketch sketch) {
      return List.of(sketch(sketch));
    } else if (op instanceof Op.KeepBest keep) {
      return List.of(keepBest(keep));
    }
    return List.of();
  }

  private List<Launch> gemm(Op.Gemm op) {
    List<Launch> launches = new ArrayList<>(matmul.plain(op, memory, smTarget));
    Op.Map epilogue = op.epilogue();
    if (epilogue == null) {
      return launches;
    }
    Optional<Launch> fused =
        EpiloguePattern.of(epilogue)
            .filter(pattern -> launches.size() == 1)
            .flatMap(pattern -> matmul.fused(op, pattern, memory, smTarget));
    if (fused.isPresent()) {
      return List.of(fused.get());
    }
    launches.add(CudaMap.launch(epilogue, memory, kernels));
    return launches;
  }

  private Launch clear(View view) {
    return Region.of(memory.address(view), view.bytes()).clear();
  }

  private Launch copy(Op.Copy op) {
    Tiling tiling =
        op.placement() instanceof Placement.Transposed
            ? Tiling.square(op.rows().size(), op.cols().size())
            : Tiling.wide(op.rows().size(), op.cols().size());
    Kernel kernel =
        kernels.get(
            KernelSource.of(
                "kernel/copy/copy.cu",
                "SOURCE=" + op.source().type().name(),
                "TARGET=" + op.target().type().name(),
                "PLACEMENT=" + op.placement().getClass().getSimpleName()));
    return new Arguments(memory)
        .tiling(tiling)
        .pointer(op.source())
        .integers(op.source().cols())
        .integers(tables.fieldsOf(op.rows(), memory))
        .integers(tables.fieldsOf(op.cols(), memory))
        .pointer(op.target())
        .integers(op.target().cols())
        .integers(tables.fieldsOf(PlainCopy.places(op), memory))
        .real(op.scale().factor())
        .peak(op.scale().peak())
        .pointer(tables.overflow())
        .integers(tables.tagOf(op))
        .launch(kernel, tiling.tiles());
  }

  private Launch sketch(Op.Sketch op) {
    View source = op.source();
    return new Arguments(memory)
        .pointer(source)
        .integers(source.rows(), source.cols())
        .pointer(op.rough())
        .integers(op.rough().cols())
        .pointer(op.norms())
        .real(Score.SMALLEST_NORM)
        .real(Score.LARGEST_NORM)
        .launch(
            kernels.get(KernelSource.of("kernel/sketch/sketch.cu", "TYPE=" + source.type().name())),
            blocksForWarps(source.rows()));
  }

  private Launch keepBest(Op.KeepBest op) {
    View queries = op.queries();
    return new Arguments(memory)
        .pointer(op.rough())
        .integers(op.rough().rows(), op.rough().cols(), queries.cols())
        .pointer(queries)
        .pointer(op.queryNorms())
        .pointer(op.corpus())
        .pointer(op.corpusNorms())
        .integers(op.firstMatch())
        .real(op.threshold())
        .real(Score.roughness(queries.cols()))
        .real(Score.MARGIN)
        .pointer(op.best())
        .integers(op.capacity())
        .launch(
            kernels.get(
                KernelSource.of(
                    "kernel/keepbest/keep_best.cu",
                    "TYPE=" + queries.type().name(),
                    "SCORE=" + op.score().name())),
            blocksForWarps(queries.rows()));
  }

  private static long blocksForWarps(long warps) {
    return 1 + (warps - 1) / (Kernel.BLOCK_THREADS / Kernel.WARP_THREADS);
  }

  /** A stray access would lose the context for the rest of the process's life. */
  private static void requireWithinViews(Op.Copy op) {
    boolean transposed = op.placement() instanceof Placement.Transposed;
    View target = op.target();
    requireBelow(op.rows(), op.source().rows());
    requireBelow(op.cols(), op.source().cols());
    requireBelow(Indices.range(0, op.rows().size()), transposed ? target.cols() : target.rows());
    requireBelow(PlainCopy.places(op), transposed ? target.rows() : target.cols());
  }

  private static void requireBelow(Indices indices, long end) {
    for (int run = 0; run < indices.runs(); run++) {
      if (indices.first(run) != Indices.NONE) {
        Objects.checkFromIndexSize(indices.first(run), indices.length(run), end);
      }
    }
  }
}
