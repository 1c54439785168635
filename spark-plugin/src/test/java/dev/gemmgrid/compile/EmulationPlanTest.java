package dev.gemmgrid.compile;

import static dev.gemmgrid.program.Fp64Emulation.IF_FASTER;
import static dev.gemmgrid.program.Fp64Emulation.OFF;
import static dev.gemmgrid.program.Fp64Emulation.ON;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmgrid.program.GpuSpec;
import dev.gemmgrid.program.Hints;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.tools.KnownGpu;
import java.util.List;
import org.junit.jupiter.api.Test;

class EmulationPlanTest {
  private static final List<GpuSpec> L4 = List.of(KnownGpu.L4.spec());
  private static final List<GpuSpec> H100 = List.of(GpuSpec.H100);

  @Test
  void byDefaultOnlyGpusWhereItMayPayHoldATrial() {
    assertEquals(IF_FASTER, EmulationPlan.of(null, L4, 13, 1e10).mode());
    assertEquals(EmulationPlan.NONE, EmulationPlan.of(null, H100, 13, 1e10));
    assertEquals(EmulationPlan.NONE, EmulationPlan.of(OFF, L4, 13, 1e10));
  }

  @Test
  void anyGpuCanBeForcedButNotTheCpu() {
    assertEquals(
        new EmulationPlan(ON, "emulated where cuBLAS can, with a workspace of 555.7 MB"),
        EmulationPlan.of(ON, H100, 13, 1e10));
    assertEquals(EmulationPlan.NONE, EmulationPlan.of(ON, List.of(), 13, 1e10));
  }

  @Test
  void itSaysWhatIsMissing() {
    assertEquals(
        new EmulationPlan(OFF, "not emulated, since that needs the jar gemmgrid-cuda13"),
        EmulationPlan.of(ON, L4, 12, 1e10));
    assertEquals(
        new EmulationPlan(OFF, "not emulated, since that needs 2.2 GB of free memory"),
        EmulationPlan.of(ON, L4, 13, 2e9));
  }

  @Test
  void theWorkspaceCountsAsTheProgramsMemory() {
    var empty = new Program(List.of(), List.of());
    assertEquals(0, empty.bytes());
    assertEquals(530L << 20, empty.with(new Hints(0, false, false, IF_FASTER)).bytes());
  }
}
