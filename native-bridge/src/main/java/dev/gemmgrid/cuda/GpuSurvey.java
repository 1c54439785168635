package dev.gemmgrid.cuda;

import static java.util.stream.Collectors.joining;

import dev.gemmgrid.cuda.Toolkit.Mismatch;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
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
        .map(address -> Gpus.resolve(address, found, cudaVisibleDevices))
        .filter(usable::contains)
        .distinct()
        .toList();
  }
}
