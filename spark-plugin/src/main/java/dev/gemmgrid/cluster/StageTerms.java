package dev.gemmgrid.cluster;

import java.io.Serializable;
import java.time.Duration;

/**
 * How ranks are joined.
 *
 * @param timeout how long a rank may make no progress
 * @param collectiveSms the most SMs that NCCL may take; 0 leaves that to NCCL
 */
public record StageTerms(boolean barrier, boolean shareGpu, Duration timeout, int collectiveSms)
    implements Serializable {}
