package dev.gemmgrid.exec.job;

import dev.gemmgrid.metrics.Usage;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Timeline;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * What one rank did.
 *
 * @param seat names its executor's device
 * @param seconds includes recording its program and allocating memory
 * @param residentRows the rows of each persisted matrix of the job that are on its device now
 */
public record RankStats(
    int rank,
    String executorId,
    String seat,
    String device,
    double seconds,
    Timeline timeline,
    Work work,
    long graphReplays,
    double emulatedFlops,
    Map<Integer, Indices> residentRows)
    implements Serializable {

  Usage usage(boolean onGpu) {
    return new Usage(
        rank,
        onGpu,
        seconds,
        work.flops,
        work.bytesUploaded + work.bytesCommunicated + work.bytesDownloaded,
        Timeline.hiddenShare(List.of(timeline), Timeline.TRANSFERS));
  }

  /** The sums over a program's steps, and the device memory that it took. */
  public record Work(
      double flops,
      long bytesUploaded,
      long bytesCommunicated,
      long bytesDownloaded,
      long deviceBytes)
      implements Serializable {
    /** An upload of rows that are on the device already is not among the {@code bytesUploaded}. */
    static Work of(Program program, Timeline timeline, long bytesUploaded) {
      return new Work(
          program.ops(Op.Compute.class).mapToDouble(step -> step.cost().flops()).sum(),
          bytesUploaded + program.ops(Op.Fill.class).mapToLong(op -> op.target().bytes()).sum(),
          IntStream.range(0, program.steps().size())
              .filter(step -> program.steps().get(step).op() instanceof Op.Communication)
              .mapToLong(step -> timeline.spans().get(step).bytes())
              .sum(),
          program.ops(Op.Download.class).mapToLong(op -> op.source().bytes()).sum(),
          program.bytes());
    }
  }
}
