package dev.gemmgrid.program;

import java.io.Serializable;
import java.util.List;

/**
 * How a GPU should run a program. Only emulation changes a result's bits, and the CPU ignores them.
 * All ranks have the same.
 *
 * @param collectiveSms the SMs that GEMMs should leave to NCCL; 0 leaves that to the libraries
 * @param registerBuffers whether to register the program's memory with NCCL
 * @param replayGraphs whether to capture a program as a CUDA graph, and replay it when it recurs
 * @param symmetricGroups those whose buffers may be NCCL's windows, as {@link Symmetry} finds them
 */
public record Hints(
    int collectiveSms,
    boolean registerBuffers,
    boolean replayGraphs,
    Fp64Emulation emulation,
    List<Group> symmetricGroups)
    implements Serializable {
  public static final Hints NONE = new Hints(0, false, false);

  public Hints(int collectiveSms, boolean registerBuffers, boolean replayGraphs) {
    this(collectiveSms, registerBuffers, replayGraphs, Fp64Emulation.OFF);
  }

  public Hints(
      int collectiveSms, boolean registerBuffers, boolean replayGraphs, Fp64Emulation emulation) {
    this(collectiveSms, registerBuffers, replayGraphs, emulation, List.of());
  }

  public Hints withSymmetric(List<Group> groups) {
    return new Hints(collectiveSms, registerBuffers, replayGraphs, emulation, groups);
  }
}
