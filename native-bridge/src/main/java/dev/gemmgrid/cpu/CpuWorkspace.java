package dev.gemmgrid.cpu;

import static dev.gemmgrid.cpu.memory.HeapMemory.index;

import dev.gemmgrid.cpu.memory.HeapMemory;
import dev.gemmgrid.kernel.copy.CopyStep;
import dev.gemmgrid.kernel.copy.CpuCopy;
import dev.gemmgrid.kernel.factor.CpuFactor;
import dev.gemmgrid.kernel.factor.FactorStep;
import dev.gemmgrid.kernel.gemm.CpuGemm;
import dev.gemmgrid.kernel.gemm.GemmStep;
import dev.gemmgrid.kernel.gemm.SplitGemmStep;
import dev.gemmgrid.kernel.map.CpuMap;
import dev.gemmgrid.kernel.map.MapStep;
import dev.gemmgrid.kernel.reduce.CpuReduce;
import dev.gemmgrid.kernel.reduce.MergeStep;
import dev.gemmgrid.kernel.reduce.ReduceStep;
import dev.gemmgrid.kernel.search.CpuKeepBest;
import dev.gemmgrid.kernel.search.CpuListPairs;
import dev.gemmgrid.kernel.search.CpuRound;
import dev.gemmgrid.kernel.search.KeepBestStep;
import dev.gemmgrid.kernel.search.ListPairsStep;
import dev.gemmgrid.kernel.search.RoundStep;
import dev.gemmgrid.kernel.sift.AddListStep;
import dev.gemmgrid.kernel.sift.CpuSift;
import dev.gemmgrid.kernel.sift.SiftStep;
import dev.gemmgrid.kernel.sparse.CpuSparse;
import dev.gemmgrid.kernel.sparse.ExpandStep;
import dev.gemmgrid.kernel.sparse.SparseProductStep;
import dev.gemmgrid.kernel.zero.CpuZero;
import dev.gemmgrid.kernel.zero.ZeroStep;
import dev.gemmgrid.program.Bands;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.DeviceRows;
import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workers;
import dev.gemmgrid.program.Workspace;
import dev.gemmgrid.program.Workspace.Event;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.ObjLongConsumer;

/** Each operation has ended when its call returns, so an event is just a time. */
final class CpuWorkspace implements Workspace {
  /** Stays in a core's cache between the host's copy and ours. */
  private static final int CHUNK_BYTES = 256 << 10;

  /** A smaller part of a copy does not pay for another thread. */
  private static final int BYTES_A_THREAD = 4 << 20;

  private record Moment(long nanos) implements Event {
    @Override
    public boolean reached() {
      return true;
    }

    @Override
    public double secondsSince(Event earlier) {
      return (nanos - ((Moment) earlier).nanos) / 1e9;
    }
  }

  private final HeapMemory memory;
  private final int threads;
  private final Watch watch;
  private final Bands bands;

  CpuWorkspace(HeapMemory memory, int threads, Watch watch) {
    this.memory = memory;
    this.threads = threads;
    this.watch = watch;
    this.bands = new Bands(threads, watch);
  }

  HeapMemory memory() {
    return memory;
  }

  @Override
  public void upload(View target, Host.Reader cells) {
    inChunks(
        target,
        (chunk, first) -> {
          cells.read(first, chunk.duplicate().order(chunk.order()));
          memory.cells(target).set(index(target, first), chunk);
        });
  }

  @Override
  public void gather(Op.Upload op, DeviceRows rows) {
    bands.run(op.target().rows(), rows.width(), new RowGather(op, rows, memory)::copyRows);
  }

  @Override
  public void download(View source, Host.Writer cells) {
    inChunks(
        source,
        (chunk, first) -> {
          memory.cells(source).get(index(source, first), chunk);
          cells.write(first, chunk);
        });
  }

  @Override
  public int[] peek(Lane lane, View source) {
    int[] cells = (int[]) memory.cells(source).array();
    return Arrays.copyOfRange(cells, index(source, 0), index(source, source.cells()));
  }

  @Override
  public void compute(Op.Compute step) {
    Runnable work =
        switch (step.kind()) {
          case SPLIT_GEMM ->
              () ->
                  ((SplitGemmStep) step)
                      .inPanels()
                      .forEach(gemm -> CpuGemm.run(gemm, memory, bands));
          case GEMM -> () -> CpuGemm.run((GemmStep) step, memory, bands);
          case FACTOR -> () -> CpuFactor.run((FactorStep) step, memory, bands);
          case SPARSE_PRODUCT -> () -> CpuSparse.run((SparseProductStep) step, memory, bands);
          case EXPAND -> () -> CpuSparse.run((ExpandStep) step, memory, bands);
          case SIFT -> () -> CpuSift.run((SiftStep) step, memory);
          case ADD_LIST -> () -> CpuSift.run((AddListStep) step, memory);
          case ZERO -> () -> CpuZero.run((ZeroStep) step, memory);
          case COPY -> () -> CpuCopy.run((CopyStep) step, memory, bands);
          case MAP -> () -> CpuMap.run((MapStep) step, memory, bands);
          case REDUCE -> () -> CpuReduce.run((ReduceStep) step, memory, bands);
          case MERGE -> () -> CpuReduce.run((MergeStep) step, memory);
          case ROUND -> () -> CpuRound.run((RoundStep) step, memory, bands);
          case KEEP_BEST -> () -> CpuKeepBest.run((KeepBestStep) step, memory, bands);
          case LIST_PAIRS -> () -> CpuListPairs.run((ListPairsStep) step, memory, bands);
        };
    work.run();
  }

  /** A copy throws at once. */
  @Override
  public void checkOverflow() {}

  @Override
  public Event record(Lane lane) {
    return new Moment(System.nanoTime());
  }

  @Override
  public void await(Lane lane, Event event) {}

  @Override
  public void close() {
    memory.free();
  }

  /** Gives each thread one contiguous part of a view, to go through a chunk at a time. */
  private void inChunks(View view, ObjLongConsumer<ByteBuffer> copy) {
    int parts = (int) Math.max(1, Math.min(threads, view.bytes() / BYTES_A_THREAD));
    int cellBytes = view.type().bytes();
    Workers.run(
        parts,
        watch,
        part -> {
          var scratch = ByteBuffer.allocate((int) Math.min(CHUNK_BYTES, view.bytes()));
          long end = view.cells() * (part + 1) / parts;
          for (long first = view.cells() * part / parts;
              first < end;
              first += CHUNK_BYTES / cellBytes) {
            watch.check();
            int bytes = (int) Math.min(CHUNK_BYTES, (end - first) * cellBytes);
            copy.accept(scratch.slice(0, bytes).order(ByteOrder.nativeOrder()), first);
            watch.progress();
          }
        });
  }
}
