package dev.gemmgrid.program;

/**
 * The cost model: what one rank does in a second.
 *
 * @param flops floating-point operations of the GEMM
 * @param hostBytes bytes between host and device, each way
 * @param linkBytes bytes to or from other ranks
 * @param latency the seconds that a communication takes before its first byte
 */
public record Speeds(double flops, double hostBytes, double linkBytes, double latency) {
  /** An H100, with NVLink inside a host and 200 Gb/s between hosts. */
  public static Speeds gpu(boolean oneHost) {
    return new Speeds(55e12, 40e9, oneHost ? 200e9 : 25e9, 30e-6);
  }

  /** Some cores, with Spark's block transfer between ranks. */
  public static Speeds cpu(int threads) {
    return new Speeds(10e9 * threads, 4e9, 0.7e9, 1e-3);
  }

  public double seconds(Op op) {
    if (op instanceof Op.Gemm gemm) {
      return gemm.flops() / flops;
    } else if (op instanceof Op.Upload upload) {
      return upload.target().bytes() / hostBytes;
    } else if (op instanceof Op.Download download) {
      return download.source().bytes() / hostBytes;
    } else if (op instanceof Op.Communication communication) {
      return latency + communication.wireBytes() / linkBytes;
    }
    // Copies within a device are too fast to count.
    return 0;
  }
}
