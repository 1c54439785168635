package dev.gemmgrid.cuda.nvrtc;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.loader.GpuProbe;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workers;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A device's kernels. Each is compiled when it is first needed, so a job pays only for the formulas
 * and types that it uses, and one that needs none never loads NVRTC. One thread at a time may call
 * it.
 */
public final class Kernels {
  private final Map<KernelSource, Kernel> known = new HashMap<>();
  private final Set<Kernel> wanted = new LinkedHashSet<>();
  private final Context context;
  private final Handles owner;

  public Kernels(Context context, Handles owner) {
    this.context = context;
    this.owner = owner;
  }

  /** The compute capability that they are compiled for, such as 90. */
  public int capability() {
    return GpuProbe.capability(context.gpu());
  }

  /** A kernel that can be launched after {@link #loadWanted}. */
  public Kernel get(KernelSource source) {
    Kernel kernel = known.computeIfAbsent(source, Kernel::new);
    if (!kernel.isLoaded()) {
      wanted.add(kernel);
    }
    return kernel;
  }

  /** Compiles side by side, since a user waits for it. */
  public void loadWanted(Watch watch) {
    List<Kernel> kernels = List.copyOf(wanted);
    wanted.clear();
    var next = new AtomicInteger();
    Workers.run(
        Math.min(kernels.size(), Runtime.getRuntime().availableProcessors()),
        watch,
        thread -> {
          for (int at = next.getAndIncrement(); at < kernels.size(); at = next.getAndIncrement()) {
            watch.check();
            kernels.get(at).load(context, owner);
            watch.progress();
          }
        });
  }
}
