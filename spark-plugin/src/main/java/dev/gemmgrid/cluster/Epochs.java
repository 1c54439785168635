package dev.gemmgrid.cluster;

import java.util.concurrent.ThreadLocalRandom;

/** Numbers an application's communicators. */
final class Epochs {
  // A JVM in local mode may hold communicators of an earlier application.
  private final long first = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE / 2);
  private long latest = first - 1;
  private long bootstraps;

  long next(boolean isBootstrap) {
    bootstraps += isBootstrap ? 1 : 0;
    return ++latest;
  }

  long latest() {
    return latest;
  }

  boolean includes(long epoch) {
    return epoch >= first && epoch <= latest;
  }

  long bootstraps() {
    return bootstraps;
  }
}
