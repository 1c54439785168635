package dev.gemmgrid.metrics;

/**
 * What one rank did in one job.
 *
 * @param bytesMoved uploaded, communicated and downloaded
 * @param hiddenShare of the time that this took, the share in which the math went on
 */
public record Usage(
    int rank, boolean onGpu, double seconds, double flops, long bytesMoved, double hiddenShare) {

  long bytesHidden() {
    return Math.round(bytesMoved * hiddenShare);
  }

  double gpuSeconds() {
    return onGpu ? seconds : 0;
  }

  double teraflopsPerSecond() {
    return seconds > 0 ? flops / seconds / 1e12 : 0;
  }
}
