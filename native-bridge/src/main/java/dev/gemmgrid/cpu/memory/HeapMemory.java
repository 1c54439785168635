package dev.gemmgrid.cpu.memory;

import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Retained;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;

/** The buffers of one program, an array each. */
public final class HeapMemory {
  private static final int LARGEST_ARRAY = Integer.MAX_VALUE - 8;

  /** The share of the heap that is left for the rest of the JVM to work in. */
  private static final double HEADROOM = 0.05;

  private final Map<Buffer, CellArray> arrays;

  private HeapMemory(Map<Buffer, CellArray> arrays) {
    this.arrays = arrays;
  }

  public static HeapMemory allocate(Program program) {
    return new HeapMemory(ifItFits(program.bytes(), () -> arraysFor(program)));
  }

  /** An array that belongs to no program. */
  public static CellArray allocate(ElementType type, long cells) {
    return ifItFits(cells * type.bytes(), () -> array("Retained memory", type, cells));
  }

  private static <T> T ifItFits(long needed, Supplier<T> allocation) {
    // Looking first matters: some clusters kill a JVM at any OutOfMemoryError, even a caught one.
    if (needed > freeBytes() && needed < Runtime.getRuntime().maxMemory()) {
      System.gc();
    }
    if (needed > freeBytes()) {
      throw tooLittleHeap(needed);
    }
    try {
      return allocation.get();
    } catch (OutOfMemoryError takenMeanwhile) {
      // Not kept as the cause, for which Spark would still end the executor.
      throw tooLittleHeap(needed);
    }
  }

  public CellArray cells(View view) {
    return Objects.requireNonNull(arrays.get(view.buffer()));
  }

  /** A copy of the values in a row. */
  public double[] row(View view, long row) {
    CellArray cells = cells(view);
    int first = (int) view.rows(row, 1).offset();
    double[] values = new double[(int) view.cols()];
    for (int col = 0; col < values.length; col++) {
      values[col] = cells.value(first + col);
    }
    return values;
  }

  /** Where a view's cell is in its array. */
  public static int index(View view, long cell) {
    return Math.toIntExact(view.offset() + cell);
  }

  public void free() {
    arrays.clear();
  }

  private static Map<Buffer, CellArray> arraysFor(Program program) {
    Map<Buffer, CellArray> arrays = new HashMap<>();
    for (Buffer buffer : program.buffers()) {
      Retained retained = buffer.retained();
      arrays.put(
          buffer,
          retained == null
              ? array("Buffer " + buffer, buffer.type(), buffer.cells())
              : ((RetainedCells) retained).cellsFor(buffer));
    }
    return arrays;
  }

  private static CellArray array(String name, ElementType type, long cells) {
    if (cells > LARGEST_ARRAY) {
      throw new DeviceException(
          String.format(
              Locale.ROOT,
              "%s needs %,d cells, and a Java array holds at most %,d",
              name,
              cells,
              LARGEST_ARRAY));
    }
    return CellArray.allocate(type, (int) cells);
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
