package dev.gemmgrid.tools;

import java.io.Serializable;
import java.util.List;

/** The time of one collective of a size, among a number of ranks. */
record Sample(Collective collective, NcclAlgorithm algorithm, int ranks, long bytes, double seconds)
    implements Serializable {

  double algorithmBandwidth() {
    return bytes / seconds;
  }

  double busBandwidth() {
    return algorithmBandwidth() * collective.busFactor(ranks);
  }

  Sample withSeconds(double newSeconds) {
    return new Sample(collective, algorithm, ranks, bytes, newSeconds);
  }

  static List<Sample> curve(List<Sample> samples, Collective collective, NcclAlgorithm algorithm) {
    return samples.stream()
        .filter(s -> s.collective() == collective && s.algorithm() == algorithm)
        .toList();
  }
}
