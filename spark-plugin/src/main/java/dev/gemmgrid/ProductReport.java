package dev.gemmgrid;

import dev.gemmgrid.exec.FinishedJob;
import dev.gemmgrid.exec.job.RankStats;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Timeline;
import dev.gemmgrid.tools.Trace;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What ran in the job that first computed a matrix. It is immutable. Of a job with several
 * products, the algorithm, precision and grid are the last one's.
 */
public final class ProductReport {
  private final FinishedJob run;

  private final long bootstraps;

  private @Nullable List<Double> forecast;

  ProductReport(FinishedJob run) {
    this.run = run;
    this.bootstraps = run.bootstraps();
  }

  /**
   * The algorithm, as the option {@code algorithm} names it, or {@code entries} for work on those
   * of sparse matrices, whose tasks count as ranks.
   */
  public String algorithm() {
    return run.algorithm();
  }

  /** {@code cuda} or {@code cpu}. */
  public String backend() {
    return run.backend().toString();
  }

  /** The name of the first rank's device. */
  public String device() {
    return run.ranks().get(0).device();
  }

  /** The arithmetic, as the option {@code precision} names it. */
  public String precision() {
    return run.precision().toString();
  }

  /** The job's operations, in order: products and single passes, with what was fused into each. */
  public List<String> steps() {
    return run.steps().get();
  }

  /** How many ranks shared the work. */
  public int ranks() {
    return run.grid().size();
  }

  /** The rows of the grid of ranks. */
  public int gridRows() {
    return run.grid().rows();
  }

  /** The columns of the grid of ranks; 1 in any algorithm but SUMMA. */
  public int gridCols() {
    return run.grid().cols();
  }

  /** One line on why {@code backend=auto} took the CPU, if it did. */
  public Optional<String> fallbackReason() {
    return Optional.ofNullable(run.fallbackReason());
  }

  /** How many communicators the Spark application had bootstrapped when this report was made. */
  public long bootstraps() {
    return bootstraps;
  }

  /** What each rank did, in order. */
  public List<Rank> perRank() {
    return run.ranks().stream().map(stats -> new Rank(this, stats)).toList();
  }

  /** {@link Rank#hiddenShare}, of all ranks together. */
  public double hiddenShare() {
    return Timeline.hiddenShare(timelines(), Timeline.TRANSFERS);
  }

  /**
   * Writes when each step ran, as a trace for Perfetto or Chrome, with a process for each rank and
   * a track for each lane. Each rank's time counts from its own start.
   *
   * @param path on any of Hadoop's file systems; a file that is there is replaced
   */
  public void writeTrace(String path) {
    run.document(path)
        .write(
            new Trace(
                timelines(),
                rank ->
                    run.ranks().get(rank).device()
                        + " of executor "
                        + run.ranks().get(rank).executorId()));
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "%s in %s on %d x %s, %.3f s in the slowest rank",
        algorithm(),
        precision(),
        ranks(),
        device(),
        perRank().stream().mapToDouble(Rank::seconds).max().orElse(0));
  }

  private List<Timeline> timelines() {
    return run.ranks().stream().map(RankStats::timeline).toList();
  }

  private synchronized List<Double> forecast() {
    if (forecast == null) {
      forecast = run.predictedSeconds().get();
    }
    return forecast;
  }

  /** One rank's work. Its lanes run side by side, and are timed by the device. */
  public static final class Rank {
    private final ProductReport report;
    private final RankStats stats;

    private Rank(ProductReport report, RankStats stats) {
      this.report = report;
      this.stats = stats;
    }

    /** The executor that it ran on. */
    public String executorId() {
      return stats.executorId();
    }

    /** The time from the operands' slabs to the result's. */
    public double seconds() {
      return stats.seconds();
    }

    /**
     * What the cost model makes of {@link #seconds}: a simulation of the job, with its operands in
     * equal shares and persisted ones on the devices. The first call runs it, for all ranks. It is
     * NaN for work on entries.
     */
    public double predictedSeconds() {
      return report.forecast().get(stats.rank());
    }

    /**
     * Of the time in which it uploaded, communicated or downloaded, the share in which its math
     * lane was busy too, from 0 to 1. It is 1 if nothing was moved.
     */
    public double hiddenShare() {
      return Timeline.hiddenShare(List.of(stats.timeline()), Timeline.TRANSFERS);
    }

    /** How long the math lane was busy. */
    public double mathSeconds() {
      return stats.timeline().busySeconds(Lane.MATH);
    }

    /** How long the upload lane was busy. */
    public double uploadSeconds() {
      return stats.timeline().busySeconds(Lane.UPLOAD);
    }

    /** How long the network lane was busy, which includes waiting for other ranks. */
    public double networkSeconds() {
      return stats.timeline().busySeconds(Lane.NETWORK);
    }

    /** How long the download lane was busy. */
    public double downloadSeconds() {
      return stats.timeline().busySeconds(Lane.DOWNLOAD);
    }

    /** The floating-point operations of its GEMMs, padding included. */
    public double flops() {
      return stats.work().flops();
    }

    /** Those of its {@link #flops} that cuBLAS emulated, under {@code fp64-emulation}. */
    public double emulatedFlops() {
      return stats.emulatedFlops();
    }

    /** The device memory that its program took, without persisted matrices. */
    public long deviceBytes() {
      return stats.work().deviceBytes();
    }

    /** How many CUDA graphs it replayed, under {@code cuda.graphs}. */
    public long graphReplays() {
      return stats.graphReplays();
    }

    /** The bytes from the host to its device. */
    public long bytesUploaded() {
      return stats.work().bytesUploaded();
    }

    /** The bytes to or from other ranks: of each communication, whichever were more. */
    public long bytesCommunicated() {
      return stats.work().bytesCommunicated();
    }

    /** The bytes from its device to the host. */
    public long bytesDownloaded() {
      return stats.work().bytesDownloaded();
    }
  }
}
