package dev.gemmgrid.cuda;

import static dev.gemmgrid.cuda.Status.runtime;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyAsync;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyDeviceToDevice;
import static org.bytedeco.cuda.global.cudart.cudaMemsetAsync;

import dev.gemmgrid.program.Host;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.View;
import dev.gemmgrid.program.Watch;
import java.util.Objects;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.jspecify.annotations.Nullable;

/** Reorders rows on the device: by one copy a run if there are few runs, or else by a kernel. */
final class RowGather {
  /** So many copies take about a millisecond to launch, and spare most jobs the compiler. */
  private static final int MOST_COPIES = 256;

  private static final int ROWS_A_LAUNCH = 1 << 16;
  private static final int BLOCK_THREADS = 256;
  private static final int WORDS_A_THREAD = 8;
  private static final int MOST_BLOCKS_A_ROW = 1024;

  private final Context context;
  private final CUstream_st stream;
  private final Handles owner;
  private final PinnedRing ring;
  private final long rowNumbers;
  private @Nullable Kernel kernel;

  RowGather(Context context, CUstream_st stream, Handles owner) {
    this.context = context;
    this.stream = stream;
    this.owner = owner;
    int bytes = ROWS_A_LAUNCH * Long.BYTES;
    this.ring = owner.own(PinnedRing.pin(context, stream, 1, bytes), PinnedRing::close);
    this.rowNumbers = context.allocate(bytes, owner);
  }

  void run(Op.GatherRows op, DeviceMemory memory, Watch watch) {
    if (op.target().isEmpty()) {
      return;
    }
    if (op.rows().runs() <= MOST_COPIES) {
      copyRuns(op, memory);
    } else {
      requireWithinSource(op);
      for (long first = 0; first < op.rows().size(); first += ROWS_A_LAUNCH) {
        long[] rows = op.rows().slice(first, first + ROWS_A_LAUNCH).toArray();
        View target = op.target().rows(first, rows.length);
        Host.Reader numbers =
            (firstCell, chunk) ->
                chunk.asLongBuffer().put(rows, (int) firstCell, chunk.limit() / Long.BYTES);
        ring.upload(rowNumbers, rows.length, Long.BYTES, numbers, watch);
        launch(op.source(), target, memory);
      }
    }
  }

  private void copyRuns(Op.GatherRows op, DeviceMemory memory) {
    Indices rows = op.rows();
    for (int run = 0; run < rows.runs(); run++) {
      View target = op.target().rows(rows.offset(run), rows.length(run));
      var to = Pointers.at(memory.address(target));
      if (rows.first(run) == Indices.NONE) {
        runtime("cudaMemsetAsync", cudaMemsetAsync(to, 0, target.bytes(), stream));
      } else {
        var from = Pointers.at(memory.address(op.source().rows(rows.first(run), rows.length(run))));
        runtime(
            "cudaMemcpyAsync",
            cudaMemcpyAsync(to, from, target.bytes(), cudaMemcpyDeviceToDevice, stream));
      }
    }
  }

  /** A kernel's stray read would lose the context for the rest of the process's life. */
  private static void requireWithinSource(Op.GatherRows op) {
    Indices rows = op.rows();
    for (int run = 0; run < rows.runs(); run++) {
      if (rows.first(run) != Indices.NONE) {
        Objects.checkFromIndexSize(rows.first(run), rows.length(run), op.source().rows());
      }
    }
  }

  private void launch(View source, View target, DeviceMemory memory) {
    if (kernel == null) {
      kernel = new Kernel("gather_rows", context, owner);
    }
    long words = target.cols() * target.type().bytes() / Integer.BYTES;
    int threadsARow = (int) Math.min(BLOCK_THREADS, Long.highestOneBit(words));
    int rowsABlock = BLOCK_THREADS / threadsARow;
    int blocksARow =
        (int) Math.min(MOST_BLOCKS_A_ROW, 1 + words / (BLOCK_THREADS * WORDS_A_THREAD));
    kernel.launch(
        new Kernel.Extent((int) ((target.rows() + rowsABlock - 1) / rowsABlock), blocksARow),
        new Kernel.Extent(threadsARow, rowsABlock),
        stream,
        memory.address(source),
        rowNumbers,
        memory.address(target),
        target.rows(),
        words);
  }
}
