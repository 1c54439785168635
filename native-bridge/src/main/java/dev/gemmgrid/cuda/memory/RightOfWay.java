package dev.gemmgrid.cuda.memory;

/**
 * Lets uploads go first. Both directions share the host's cores and memory, and the math waits for
 * an upload at once, but for a download only a strip later.
 */
final class RightOfWay {
  /** Longer than any gap between the chunks of an upload that is moving. */
  private static final long QUIET_NANOS = 2_000_000;

  private final int unhinderedThreads;
  private volatile long lastUpload = System.nanoTime() - QUIET_NANOS;

  RightOfWay(int threads) {
    this.unhinderedThreads = (threads + 2) / 3;
  }

  void uploadMoves() {
    lastUpload = System.nanoTime();
  }

  /** The first few threads always may, so a download never starves. */
  boolean mayDownload(int thread) {
    return thread < unhinderedThreads || System.nanoTime() - lastUpload >= QUIET_NANOS;
  }
}
