package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Timeline;
import java.io.Serializable;

/** What one rank did. {@code seconds} includes recording its program and allocating memory. */
public record RankStats(
    int rank,
    String executorId,
    String device,
    double seconds,
    Timeline timeline,
    double flops,
    long bytesUploaded,
    long bytesCommunicated,
    long bytesDownloaded)
    implements Serializable {

  RankStats(
      int rank,
      String executorId,
      String device,
      double seconds,
      Timeline timeline,
      Program program) {
    this(
        rank,
        executorId,
        device,
        seconds,
        timeline,
        program.ops(Op.Gemm.class).mapToDouble(Op.Gemm::flops).sum(),
        program.ops(Op.Upload.class).mapToLong(op -> op.target().bytes()).sum(),
        program.ops(Op.Communication.class).mapToLong(Op.Communication::wireBytes).sum(),
        program.ops(Op.Download.class).mapToLong(op -> op.source().bytes()).sum());
  }
}
