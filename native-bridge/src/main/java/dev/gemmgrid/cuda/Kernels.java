package dev.gemmgrid.cuda;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A device's kernels. Each variant is compiled when it is first needed, so a job pays only for the
 * types that it uses, and one that needs none never loads NVRTC. One thread at a time may call it.
 */
final class Kernels {
  private record Variant(String name, List<String> macros) {}

  private final Map<Variant, Kernel> compiled = new HashMap<>();
  private final Context context;
  private final Handles owner;

  Kernels(Context context, Handles owner) {
    this.context = context;
    this.owner = owner;
  }

  /** The kernel of a name, for macros such as {@code TYPE=FP32}. */
  Kernel get(String name, String... macros) {
    return compiled.computeIfAbsent(
        new Variant(name, List.of(macros)),
        variant -> new Kernel(name, variant.macros, context, owner));
  }
}
