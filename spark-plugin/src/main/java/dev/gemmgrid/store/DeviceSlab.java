package dev.gemmgrid.store;

import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.MemoryPool;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Whole rows in device memory, with no zeros left out. It is freed when its last user has left. */
public final class DeviceSlab {
  private static final AtomicLong TOTAL_BYTES = new AtomicLong();

  final AddressSpace space;
  final long address;
  private final MemoryPool.Block block;
  private final int bytes;
  private final AtomicInteger users = new AtomicInteger(1);

  private DeviceSlab(AddressSpace space, MemoryPool.Block block, int bytes) {
    this.space = space;
    this.address = block.address();
    this.block = block;
    this.bytes = bytes;
  }

  static boolean wouldExceed(int bytes, long budget) {
    return TOTAL_BYTES.get() + bytes > budget;
  }

  /** A copy of some device memory, or null if this executor's slabs would exceed the budget. */
  static @Nullable DeviceSlab copyOf(
      AddressSpace space, long source, int bytes, MemoryPool pool, long budget) {
    MemoryPool.Block block = null;
    try {
      block = TOTAL_BYTES.addAndGet(bytes) > budget ? null : pool.allocate(bytes);
    } finally {
      if (block == null) {
        TOTAL_BYTES.addAndGet(-bytes);
      }
    }
    if (block == null) {
      return null;
    }
    var slab = new DeviceSlab(space, block, bytes);
    try {
      space.copy(source, slab.address, bytes);
      return slab;
    } catch (RuntimeException failure) {
      slab.leave();
      throw failure;
    }
  }

  int bytes() {
    return bytes;
  }

  byte[] download() {
    byte[] copy = new byte[bytes];
    space.read(address, copy);
    return copy;
  }

  /** Adds a user, unless the slab has been freed. */
  boolean join() {
    return users.updateAndGet(count -> count == 0 ? 0 : count + 1) > 0;
  }

  void leave() {
    if (users.decrementAndGet() == 0) {
      TOTAL_BYTES.addAndGet(-bytes);
      block.close();
    }
  }
}
