package dev.gemmgrid.rapids;

import dev.gemmgrid.program.MemoryPool;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The pool of Spark RAPIDS, which by default holds nearly all of the GPU's memory. */
final class RapidsPool implements MemoryPool {
  static final RapidsPool INSTANCE = new RapidsPool();

  private final AtomicLong ours = new AtomicLong();

  private RapidsPool() {}

  @Override
  public @Nullable Block allocate(long bytes) {
    Object buffer;
    try {
      buffer = RapidsCall.ALLOCATE.get(null, bytes);
    } catch (OutOfMemoryError | RuntimeException failure) {
      if (meansFull(failure)) {
        return null;
      }
      throw failure;
    }
    long address = RapidsCall.ADDRESS.number(buffer);
    ours.addAndGet(bytes);
    return new Block() {
      @Override
      public long address() {
        return address;
      }

      @Override
      public void close() {
        ours.addAndGet(-bytes);
        RapidsCall.FREE.call(buffer);
      }
    };
  }

  /** The error is cuDF's; GpuRetryOOM and its kin ask a task of Spark RAPIDS to back off. */
  static boolean meansFull(Throwable failure) {
    return failure instanceof OutOfMemoryError || failure.getClass().getName().endsWith("OOM");
  }

  /** Spark RAPIDS keeps data in the pool until an allocation spills it, so half is always ours. */
  @Override
  public long freeBytes() {
    long size = RapidsCall.POOL_BYTES.number(null);
    long unused = size - RapidsCall.ALLOCATED_BYTES.number(null);
    return Math.max(0, Math.max(unused, size / 2 - ours.get()));
  }
}
