package dev.gemmgrid.tools;

import dev.gemmgrid.cuda.ProcessEnvironment;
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

  /** Before it, the variable named no collective, and a ring silently stood in for all else. */
  private static final int STRICT_VERSION = 22400;

  /** How many ranks of this process are connecting. All of them want the same value. */
  private static int connecting;

  /** Whether it is worth asking a version of NCCL for. */
  boolean mayRun(Collective collective, int version) {
    return switch (this) {
      case DEFAULT, RING -> true;
      case TREE -> collective == Collective.ALL_REDUCE;
      case NVLS -> collective != Collective.BROADCAST && namesCollectives(version);
    };
  }

  static boolean namesCollectives(int version) {
    return version >= STRICT_VERSION;
  }

  /** The variable's value that forces it on a collective. */
  String setting(Collective collective, int version) {
    // Between hosts, NVLink SHARP goes by the second name.
    String names = this == NVLS ? "nvls,nvlstree" : toString();
    return namesCollectives(version) ? collective.toString().replace("-", "") + ":" + names : names;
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
