package dev.gemmgrid.cuda.blas;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;

class EmulationTrialTest {
  @Test
  void emulationStartsAtTheFirstEdgeWhereItClearlyWins() {
    assertEquals(256, EmulationTrial.leastEdge(edge -> 4));
    assertEquals(1024, EmulationTrial.leastEdge(edge -> edge / 512.0));
    assertEquals(EmulationTrial.NEVER, EmulationTrial.leastEdge(edge -> 0.5));
    assertEquals(EmulationTrial.NEVER, EmulationTrial.leastEdge(edge -> 1.1));
    assertEquals(EmulationTrial.NEVER, EmulationTrial.leastEdge(edge -> edge == 256 ? 9 : 0.5));
  }

  /** By the bound in cuBLAS's manual, for sizes that need no padding and an unsplit sum. */
  @Test
  void theWorkspaceHoldsTheLargestPiece() {
    long slices = (EmulationDescriptor.MOST_BITS + 1) / Byte.SIZE;
    long edge = Math.max(Emulator.PIECE_EDGE, EmulationTrial.LARGEST_EDGE);
    long operands = 2 * edge * (slices * Emulator.PIECE_INNER + Integer.BYTES);
    long sums = edge * edge * slices * Integer.BYTES;
    assertTrue((operands + sums) * 5 / 4 + (128 << 20) <= Emulator.WORKSPACE_BYTES);
  }
}
