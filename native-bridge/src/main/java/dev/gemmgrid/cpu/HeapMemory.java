package dev.gemmgrid.cpu;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.View;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/** The buffers of one program, an array each. */
final class HeapMemory {
  private static final int LARGEST_ARRAY = Integer.MAX_VALUE - 8;

  /** The share of the heap that is left for the rest of the JVM to work in. */
  private static final double HEADROOM = 0.05;

  private final Map<Buffer, Cells> arrays;

  private HeapMemory(Map<Buffer, Cells> arrays) {
    this.arrays = arrays;
  }

  static HeapMemory allocate(Program program) {
    // Looking first matters: some clusters kill a JVM at any OutOfMemoryError, even a caught one.
    long needed = program.bytes();
    if (needed > freeBytes() && needed < Runtime.getRuntime().maxMemory()) {
      System.gc();
    }
    if (needed > freeBytes()) {
      throw tooLittleHeap(needed);
    }
    try {
      return new HeapMemory(arraysFor(program));
    } catch (OutOfMemoryError takenMeanwhile) {
      // Not kept as the cause, for which Spark would still end the executor.
      throw tooLittleHeap(needed);
    }
  }

  Cells cells(View view) {
    return Objects.requireNonNull(arrays.get(view.buffer()));
  }

  /** Where a view's cell is in its array. */
  static int index(View view, long cell) {
    return Math.toIntExact(view.offset() + cell);
  }

  void free() {
    arrays.clear();
  }

  private static Map<Buffer, Cells> arraysFor(Program program) {
    Map<Buffer, Cells> arrays = new HashMap<>();
    for (Buffer buffer : program.buffers()) {
      if (buffer.cells() > LARGEST_ARRAY) {
        throw new DeviceException(
            String.format(
                Locale.ROOT,
                "Buffer %s needs %,d cells, and a Java array holds at most %,d",
                buffer,
                buffer.cells(),
                LARGEST_ARRAY));
      }
      arrays.put(buffer, Cells.allocate(buffer.type(), (int) buffer.cells()));
    }
    return arrays;
  }

  private static long freeBytes() {
    Runtime heap = Runtime.getRuntime();
    long used = heap.totalMemory() - heap.freeMemory();
    return Math.max(0, (long) (heap.maxMemory() * (1 - HEADROOM)) - used);
  }

  private static DeviceException tooLittleHeap(long needed) {
    return new DeviceException(
        String.format(
            Locale.ROOT,
            "Too little memory in the Java heap: %,d bytes needed, %,d free",
            needed,
            freeBytes()));
  }
}
