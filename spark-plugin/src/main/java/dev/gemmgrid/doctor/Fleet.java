package dev.gemmgrid.doctor;

import dev.gemmgrid.cluster.Census.Reply;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.GpuTraits;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The executors that have answered, and what follows from all of them together. */
record Fleet(List<Reply<HostFacts>> executors) {
  /** Each GPU once, though several executors may see it. */
  long gpuCount() {
    return gpuCount(executor -> true);
  }

  long gpuCountOn(String host) {
    return gpuCount(executor -> executor.member().host().equals(host));
  }

  long executorsSeeing(Gpu gpu) {
    return executors.stream()
        .flatMap(Fleet::gpus)
        .map(Gpu::uuid)
        .filter(gpu.uuid()::equals)
        .count();
  }

  boolean usesNccl() {
    return gpuCount() > 1 && executors.stream().flatMap(Fleet::gpus).noneMatch(Gpu::isMigSlice);
  }

  List<Reply<HostFacts>> withGpus() {
    return executors.stream().filter(executor -> !executor.answer().gpus().isEmpty()).toList();
  }

  boolean spansHosts() {
    return withGpus().stream().map(executor -> executor.member().host()).distinct().count() > 1;
  }

  private long gpuCount(Predicate<Reply<HostFacts>> among) {
    return executors.stream().filter(among).flatMap(Fleet::gpus).map(Gpu::uuid).distinct().count();
  }

  private static Stream<Gpu> gpus(Reply<HostFacts> executor) {
    return executor.answer().gpus().stream().map(GpuTraits::gpu);
  }
}
