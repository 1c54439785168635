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
