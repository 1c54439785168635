package dev.gemmgrid.tools;

import java.util.ArrayList;
import java.util.List;

/** Recommends a value of NCCL_ALGO, by the large messages that products send. */
final class Advice {
  private static final int LARGEST_SIZES = 4;

  /** A smaller gain may be noise, and is not worth losing NCCL's choice for each size. */
  private static final double WORTHWHILE_SPEED_UP = 1.05;

  private Advice() {}

  static String of(List<Sample> samples) {
    List<String> settings = new ArrayList<>();
    for (Collective collective : Collective.values()) {
      NcclAlgorithm best = NcclAlgorithm.DEFAULT;
      double toBeat = typicalSeconds(Sample.curve(samples, collective, best)) / WORTHWHILE_SPEED_UP;
      for (NcclAlgorithm algorithm : NcclAlgorithm.values()) {
        double seconds = typicalSeconds(Sample.curve(samples, collective, algorithm));
        if (seconds < toBeat) {
          best = algorithm;
          toBeat = seconds;
        }
      }
      // A broadcast is always a ring, so any difference there is noise.
      if (best != NcclAlgorithm.DEFAULT && collective != Collective.BROADCAST) {
        settings.add(best.setting(collective));
      }
    }
    return settings.isEmpty()
        ? "Recommended: leave NCCL_ALGO unset. No algorithm beats NCCL's own choice by 5% on large messages."
        : "Recommended: --conf 'spark.executorEnv.NCCL_ALGO=" + String.join(";", settings) + "'";
  }

  /** The geometric mean over the largest sizes; infinite if there are none. */
  private static double typicalSeconds(List<Sample> curve) {
    return Math.exp(
        curve.stream()
            .skip(Math.max(0, curve.size() - LARGEST_SIZES))
            .mapToDouble(sample -> Math.log(sample.seconds()))
            .average()
            .orElse(Double.POSITIVE_INFINITY));
  }
}
