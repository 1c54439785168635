package dev.gemmgrid.plan;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.layout.Sizes;
import java.util.List;
import java.util.function.Supplier;

/**
 * A plan, and the device memory that it takes.
 *
 * @param explanation the lines that tell a user what it is and why, which few steps are asked for
 */
public record Decision(Plan plan, double deviceBytes, Supplier<List<String>> explanation) {
  public static String memoryLine(double bytes, Machine machine) {
    return "memory:    %s of %s on each device"
        .formatted(Sizes.bytes(bytes), Sizes.bytes(machine.memoryBytes()));
  }

  public static String shortage(double bytes, Machine machine) {
    return "a rank needs %s of device memory and has %s, by memory.limit or what is free"
        .formatted(Sizes.bytes(bytes), Sizes.bytes(machine.memoryBytes()));
  }

  /** Refuses an operation that does not fit. */
  public static void requireRoom(Operation operation, double bytes, Machine machine) {
    if (bytes > machine.memoryBytes()) {
      throw new GemmGridException(
          "Cannot %s: %s.".formatted(operation.describe(), shortage(bytes, machine)));
    }
  }
}
