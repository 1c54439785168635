package dev.gemmgrid.cuda.loader;

import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A release of CUDA, as its NVRTC describes itself.
 *
 * @param capabilities those that it compiles for, without their points, such as 90
 */
public record Toolkit(int major, int minor, List<Integer> capabilities) {
  private static final int OLDEST_OF_CUDA_12 = 50;

  /** The last release of CUDA 12 compiles for these, and its first did not. */
  private static final Set<Integer> ADDED_BY_CUDA_12_9 = Set.of(100, 101, 103, 120, 121);

  private static final String PUT_FIRST =
      "and put its libraries first in spark.executor.extraLibraryPath.";

  /** Why a GPU cannot be used, as a clause, and what to do about it, as a sentence. */
  public record Mismatch(String cause, String remedy) implements Serializable {
    @Override
    public String toString() {
      return cause + ". " + remedy;
    }
  }

  /** Empty if it compiles for a GPU of this name and capability. */
  public Optional<Mismatch> mismatch(String gpu, int capability) {
    if (capabilities.contains(capability)) {
      return Optional.empty();
    }
    boolean tooOld = capabilities.stream().allMatch(supported -> capability < supported);
    return Optional.of(
        new Mismatch(
            "%s has compute capability %d.%d, which is too %s for CUDA %s"
                .formatted(
                    gpu, capability / 10, capability % 10, tooOld ? "old" : "new", version()),
            tooOld ? remedyForOld(capability) : remedyForNew(capability)));
  }

  String version() {
    return major + "." + minor;
  }

  private String remedyForOld(int capability) {
    return major > 12 && capability >= OLDEST_OF_CUDA_12
        ? "Use the jar gemmgrid-cuda12, with the libraries of CUDA 12."
        : "No jar of gemmgrid supports it: use a newer GPU, or set spark.gemmgrid.backend=cpu.";
  }

  private String remedyForNew(int capability) {
    if (major > 12) {
      return "Install the latest toolkit of CUDA " + major + ", " + PUT_FIRST;
    }
    return ADDED_BY_CUDA_12_9.contains(capability)
        ? "Install the toolkit of CUDA 12.9, " + PUT_FIRST
        : "Use the jar gemmgrid-cuda13, with the latest toolkit of CUDA 13.";
  }
}
