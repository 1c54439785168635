package dev.gemmgrid.doctor;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.program.GpuSpec;
import dev.gemmgrid.tools.KnownGpu;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class GpuRatesTest {
  @Test
  void anH100HasItsMeasuredRatesAndNoWeakness() {
    assertEquals(
        List.of(
            "planned with fp64 57.0, fp32 51.3, fp16 684.0 TFLOP/s, memory at 2.5 TB/s, PCIe at 51.2 GB/s"),
        GpuRates.lines(KnownGpu.H100.spec()));
  }

  @Test
  void aT4IsSlowAtSeveralThings() {
    assertEquals(
        List.of(
            "planned with fp64 0.2, fp32 6.2, fp16 41.6 TFLOP/s, memory at 238.6 GB/s, PCIe at 12.8 GB/s",
            "slow at FP64, 1/32 of FP32: products of doubles, solvers and decompositions. Store floats, or set precision=fp32",
            "slow at copies from the host: persist what is used twice",
            "slow at collectives, which take PCIe for want of NVLink",
            "cannot multiply in tf32, bf16, fp8, fp8-e5m2"),
        GpuRates.lines(KnownGpu.T4.spec()));
  }

  @Test
  void emulationMayPayWhereTensorCoresAreFarAheadOfFp64() {
    assertEquals(
        Set.of(KnownGpu.A10G, KnownGpu.L4, KnownGpu.L40S, KnownGpu.B200),
        Stream.of(KnownGpu.values())
            .filter(gpu -> GpuRates.lines(gpu.spec()).toString().contains("by emulation"))
            .collect(Collectors.toSet()));
  }

  @Test
  void attributesThatTheDriverLeavesOutAreAnH100s() {
    assertEquals(GpuSpec.H100, GpuSpec.ofAttributes(90, 0, 0, 0, 0, 0));
  }
}
