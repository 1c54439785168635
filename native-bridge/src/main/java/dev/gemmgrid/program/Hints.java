package dev.gemmgrid.program;

import java.io.Serializable;

/**
 * How a GPU should run a program. None changes what it computes, and the CPU ignores them. All
 * ranks have the same.
 *
 * @param collectiveSms the SMs that GEMMs should leave to NCCL; 0 leaves that to the libraries
 * @param registerBuffers whether to register the program's memory with NCCL
 * @param replayGraphs whether to capture a program as a CUDA graph, and replay it when it recurs
 */
public record Hints(int collectiveSms, boolean registerBuffers, boolean replayGraphs)
    implements Serializable {
  public static final Hints NONE = new Hints(0, false, false);
}
