package dev.gemmgrid.cuda.memory;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.context.Streams;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.program.Lane;

/** A pinned ring each way, so that uploads and downloads never wait for each other. */
public record PinnedRings(PinnedRing uploads, PinnedRing downloads) {
  /** More threads than this only compete for the bus. */
  private static final int MOST_THREADS = 16;

  public static PinnedRings pin(Context context, Streams streams, int copyThreads, Handles owner) {
    int threads = Math.min(copyThreads, MOST_THREADS);
    var rightOfWay = new RightOfWay(threads);
    return new PinnedRings(
        new PinnedRing(context, streams.of(Lane.UPLOAD), threads, rightOfWay, owner),
        new PinnedRing(context, streams.of(Lane.DOWNLOAD), threads, rightOfWay, owner));
  }
}
