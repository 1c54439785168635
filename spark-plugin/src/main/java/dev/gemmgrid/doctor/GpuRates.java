package dev.gemmgrid.doctor;

import static java.util.stream.Collectors.joining;

import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.plan.Precision;
import dev.gemmgrid.program.Fp64Emulation;
import dev.gemmgrid.program.GpuSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** What the planner expects of a GPU, and what that GPU will be slow at. */
final class GpuRates {
  private static final List<Precision> LISTED =
      List.of(Precision.FP64, Precision.FP32, Precision.FP16);

  private GpuRates() {}

  static List<String> lines(GpuSpec gpu) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "planned with %s TFLOP/s, memory at %s/s, PCIe at %s/s"
            .formatted(
                LISTED.stream()
                    .map(
                        each ->
                            String.format(Locale.ROOT, "%s %.1f", each, flops(gpu, each) / 1e12))
                    .collect(joining(", ")),
                Sizes.bytes(gpu.deviceBytes()),
                Sizes.bytes(gpu.pcieBytes())));
    if (gpu.hasSlowFp64()) {
      lines.add(
          "slow at FP64, 1/%d of FP32: products of doubles, solvers and decompositions. Store floats, or set precision=fp32"
              .formatted(gpu.fp32ToFp64()));
    }
    if (Fp64Emulation.mayPayOn(gpu)) {
      lines.add(
          "may be faster at products of doubles by emulation, with the jar for CUDA 13 and cuBLAS 13.1 or later");
    }
    if (gpu.pcieBytes() < GpuSpec.H100.pcieBytes()) {
      lines.add("slow at copies from the host: persist what is used twice");
    }
    if (gpu.peerBytes() < gpu.pcieBytes()) {
      lines.add("slow at collectives, which take PCIe for want of NVLink");
    }
    String lacking =
        Stream.of(Precision.values())
            .filter(each -> !gpu.multiplies(each.left(), each == Precision.TF32))
            .map(Precision::toString)
            .collect(joining(", "));
    if (!lacking.isEmpty()) {
      lines.add("cannot multiply in " + lacking);
    }
    return lines;
  }

  private static double flops(GpuSpec gpu, Precision precision) {
    return gpu.flops(precision.left(), false);
  }
}
