package dev.gemmgrid.cuda.loader;

import static java.util.stream.Collectors.joining;

import dev.gemmgrid.cuda.loader.Toolkit.Mismatch;
import dev.gemmgrid.program.DeviceException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The GPUs that a process has found, those of them that it can use, and why not the others. */
record GpuSurvey(List<Gpu> found, List<Gpu> usable, List<Mismatch> mismatches, String whyNone) {
  static GpuSurvey none(String why) {
    return new GpuSurvey(List.of(), List.of(), List.of(), why);
  }

  static GpuSurvey of(List<Gpu> found, Function<Gpu, Optional<Mismatch>> judge) {
    List<Mismatch> mismatches =
        found.stream().map(judge).flatMap(Optional::stream).distinct().toList();
    return new GpuSurvey(
        found,
        found.stream().filter(gpu -> judge.apply(gpu).isEmpty()).toList(),
        mismatches,
        mismatches.stream().map(Mismatch::toString).collect(joining(" ")));
  }

  /** The address of a GPU that cannot be used is no mistake of Spark's, and gives nothing. */
  List<Gpu> usableAt(List<String> addresses, @Nullable String cudaVisibleDevices) {
    if (usable.isEmpty()) {
      return usable;
    }
    return addresses.stream()
        .map(address -> resolve(address, found, cudaVisibleDevices))
        .filter(usable::contains)
        .distinct()
        .toList();
  }

  /**
   * Finds the GPU that Spark calls {@code address}: a UUID, or an index among all of the machine's
   * GPUs, which CUDA_VISIBLE_DEVICES renumbers.
   *
   * @throws DeviceException if it is none of the visible ones
   */
  static Gpu resolve(String address, List<Gpu> visible, @Nullable String cudaVisibleDevices) {
    List<Gpu> matches =
        visible.stream().filter(named(address.strip(), cudaVisibleDevices)).toList();
    if (matches.size() == 1) {
      return matches.get(0);
    }
    throw new DeviceException(
        "Spark assigned the GPU address \"%s\", which matches no visible device. Visible: %s. CUDA_VISIBLE_DEVICES is %s."
            .formatted(
                address,
                visible.isEmpty()
                    ? "none"
                    : visible.stream().map(GpuSurvey::describe).collect(joining(", ")),
                cudaVisibleDevices == null ? "not set" : '"' + cudaVisibleDevices + '"'));
  }

  private static Predicate<Gpu> named(String address, @Nullable String cudaVisibleDevices) {
    List<String> listed =
        cudaVisibleDevices == null
            ? List.of()
            : Arrays.stream(cudaVisibleDevices.split(",")).map(String::strip).toList();
    if (listed.contains(address)) {
      return gpu -> gpu.ordinal() == listed.indexOf(address);
    } else if (!isIndex(address)) {
      // CUDA too takes a prefix of a UUID, if only one GPU has it.
      return gpu ->
          !address.isEmpty() && gpu.uuid().regionMatches(true, 0, address, 0, address.length());
    }
    // A list of indices hides those it leaves out. Beside UUIDs, an index can only be an ordinal.
    boolean hidden = listed.stream().anyMatch(GpuSurvey::isIndex);
    return gpu -> !hidden && address.equals(Integer.toString(gpu.ordinal()));
  }

  private static boolean isIndex(String address) {
    return address.matches("\\d+");
  }

  private static String describe(Gpu gpu) {
    return gpu.ordinal() + " (" + gpu.name() + ", " + gpu.uuid() + ")";
  }
}
