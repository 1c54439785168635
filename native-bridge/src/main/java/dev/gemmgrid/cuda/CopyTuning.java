package dev.gemmgrid.cuda;

/** How copies between host and device are cut up. Each thread pins two chunks. */
record CopyTuning(int chunkBytes, int uploadThreads, int downloadThreads) {
  /** Smaller chunks spend their time in the driver, and larger ones overlap less. */
  private static final int CHUNK_BYTES = 2 << 20;

  /** More threads than this only compete for the bus. */
  private static final int MOST_THREADS = 16;

  CopyTuning {
    if (chunkBytes <= 0
        || chunkBytes % Double.BYTES != 0
        || uploadThreads < 1
        || downloadThreads < 1) {
      throw new IllegalArgumentException(
          "Copies need chunks of whole cells and a thread each way, not "
              + chunkBytes
              + " bytes and "
              + uploadThreads
              + " and "
              + downloadThreads
              + " threads");
    }
  }

  static CopyTuning of(int copyThreads) {
    int threads = Math.min(copyThreads, MOST_THREADS);
    return new CopyTuning(
        Integer.getInteger("gemmgrid.tune.chunkBytes", CHUNK_BYTES),
        Integer.getInteger("gemmgrid.tune.uploadThreads", threads),
        Integer.getInteger("gemmgrid.tune.downloadThreads", threads));
  }
}
