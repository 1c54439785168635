package dev.gemmgrid.cuda.memory;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Hints;
import dev.gemmgrid.program.MemoryPool;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A GPU's memory for programs and between them. Under {@link Hints#replayGraphs} a program's block
 * is kept for the next, so that addresses recur; it counts as free, and goes when it is in the way.
 */
public final class Allocator implements AutoCloseable {
  private final Context context;
  private final MemoryPool.Finder pools;
  private final Set<Allocation> retained = new HashSet<>();
  private @Nullable Allocation kept;

  public Allocator(Context context, MemoryPool.Finder pools) {
    this.context = context;
    this.pools = pools;
  }

  public synchronized long freeBytes() {
    MemoryPool pool = pools.find();
    return (pool == null ? SlabPool.freeBytes(context) : pool.freeBytes())
        + (kept == null ? 0 : kept.bytes());
  }

  public synchronized Allocation retain(long bytes) {
    Allocation allocation;
    try {
      allocation = new Allocation(context, bytes, false, pools.find());
    } catch (DeviceException shortage) {
      if (kept == null) {
        throw shortage;
      }
      dropKept();
      return retain(bytes);
    }
    retained.removeIf(Allocation::isClosed);
    retained.add(allocation);
    return allocation;
  }

  /** A program's block, until {@code borrower} is closed. */
  Allocation lend(long bytes, Program program, Handles borrower) {
    Hints hints = program.hints();
    boolean fromNccl =
        hints.registerBuffers() && program.ops(Op.Communication.class).findAny().isPresent();
    return borrower.own(
        take(bytes, fromNccl, hints.replayGraphs()),
        hints.replayGraphs() ? this::keep : Allocation::close);
  }

  /** Memory that NCCL can map into its peers, which it does for whole allocations only. */
  Allocation lendWindow(long bytes, Handles borrower) {
    return borrower.own(new Allocation(context, bytes, true, null), Allocation::close);
  }

  @Override
  public synchronized void close() {
    dropKept();
    retained.forEach(Allocation::close);
  }

  private synchronized Allocation take(long bytes, boolean fromNccl, boolean reuse) {
    Allocation block = kept;
    if (reuse && block != null && block.bytes() >= bytes && (block.isFromNccl() || !fromNccl)) {
      kept = null;
      return block;
    }
    dropKept();
    return new Allocation(context, bytes, fromNccl, pools.find());
  }

  private synchronized void keep(Allocation block) {
    kept = block;
  }

  private void dropKept() {
    if (kept != null) {
      kept.close();
      kept = null;
    }
  }
}
