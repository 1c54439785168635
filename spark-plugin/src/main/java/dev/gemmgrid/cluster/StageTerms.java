package dev.gemmgrid.cluster;

import java.io.Serializable;
import java.time.Duration;

/**
 * How ranks are joined.
 *
 * @param timeout how long a rank may make no progress
 */
public record StageTerms(boolean barrier, boolean shareGpu, Duration timeout, Wiring wiring)
    implements Serializable {

  /**
   * What is fixed when a communicator is made, so that a change takes a new one.
   *
   * @param collectiveSms the most SMs that NCCL may take; 0 leaves that to NCCL
   * @param copyEngines whether all-gathers in windows should take none
   * @param resizes whether it comes from a {@link Roster}
   */
  public record Wiring(int collectiveSms, boolean copyEngines, boolean resizes)
      implements Serializable {}
}
