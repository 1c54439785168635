package dev.gemmgrid.tools;

import dev.gemmgrid.cuda.loader.ProcessEnvironment;
import java.util.Locale;
import java.util.function.Supplier;

/** A way to run a collective, which NCCL reads from its environment as it makes a communicator. */
enum NcclAlgorithm {
  /** Whatever products get: NCCL's own choice, the user's, or the CPU's direct messages. */
  DEFAULT,
  RING,
  TREE,
  NVLS;

  static final String VARIABLE = "NCCL_ALGO";

  /** How many ranks of this process are connecting. All of them want the same value. */
  private static int connecting;

  /** Whether it is worth asking NCCL for. */
  boolean mayRun(Collective collective) {
    return switch (this) {
      case DEFAULT, RING -> true;
      case TREE -> collective == Collective.ALL_REDUCE;
      case NVLS -> collective != Collective.BROADCAST;
    };
  }

  /** The variable's value that forces it on a collective. */
  String setting(Collective collective) {
    // Between hosts, NVLink SHARP goes by the second name.
    String names = this == NVLS ? "nvls,nvlstree" : toString();
    return collective.toString().replace("-", "") + ":" + names;
  }

  /** Makes a communicator while the variable, which must not be set, has a value. */
  static <T> T connectWith(String setting, Supplier<T> connect) {
    synchronized (NcclAlgorithm.class) {
      ProcessEnvironment.set(VARIABLE, setting);
      connecting++;
    }
    try {
      return connect.get();
    } finally {
      synchronized (NcclAlgorithm.class) {
        if (--connecting == 0) {
          ProcessEnvironment.set(VARIABLE, null);
        }
      }
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
