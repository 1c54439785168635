package dev.gemmgrid.cpu;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Retained;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** An array that outlives programs, and counts toward a device's total while it does. */
final class RetainedCells implements Retained {
  private final long bytes;
  private final AtomicLong total;
  private @Nullable Cells cells;

  RetainedCells(ElementType type, long count, AtomicLong total) {
    this.cells = HeapMemory.allocate(type, count);
    this.bytes = count * type.bytes();
    this.total = total;
    total.addAndGet(bytes);
  }

  synchronized Cells cellsFor(Buffer buffer) {
    if (cells == null) {
      throw new IllegalStateException("The memory under buffer " + buffer + " has been freed");
    }
    if (buffer.type() != cells.type()) {
      throw new IllegalArgumentException(
          "Buffer " + buffer + " lies over cells of " + cells.type());
    }
    Objects.checkFromIndexSize(0, buffer.bytes(), bytes);
    return cells;
  }

  @Override
  public synchronized void close() {
    if (cells != null) {
      cells = null;
      total.addAndGet(-bytes);
    }
  }
}
