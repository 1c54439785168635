package dev.gemmgrid.cluster;

import dev.gemmgrid.program.Device;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.spark.TestAids;
import java.util.Locale;
import java.util.function.ObjIntConsumer;
import java.util.function.UnaryOperator;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * Where tests reach a rank. A job's local property may name a class. An {@link ObjIntConsumer}
 * hears of each point that a rank passes, with the rank's number: {@code start}, {@code bootstrap}
 * (also in a resize), the lane of each operation, and {@code end}. A {@link UnaryOperator} wraps
 * its device.
 */
@SuppressWarnings("unchecked")
final class Tripwire {
  private final @Nullable Object hook;
  private final int rank;

  Tripwire(TaskContext task, int rank) {
    String name = task.getLocalProperty("gemmgrid.test.tripwire");
    this.hook = name == null ? null : TestAids.make(name);
    this.rank = rank;
  }

  void pass(String point) {
    if (hook instanceof ObjIntConsumer<?> listener) {
      ((ObjIntConsumer<String>) listener).accept(point, rank);
    }
  }

  void pass(Op op) {
    if (hook != null) {
      pass(op.lane().name().toLowerCase(Locale.ROOT));
    }
  }

  Device on(Device device) {
    return hook instanceof UnaryOperator<?> wrapper
        ? ((UnaryOperator<Device>) wrapper).apply(device)
        : device;
  }
}
