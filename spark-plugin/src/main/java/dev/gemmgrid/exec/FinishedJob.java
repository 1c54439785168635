package dev.gemmgrid.exec;

import dev.gemmgrid.cluster.Application;
import dev.gemmgrid.cluster.RankAssignment;
import dev.gemmgrid.exec.job.RankStats;
import dev.gemmgrid.format.common.Document;
import dev.gemmgrid.op.Schedule;
import dev.gemmgrid.program.Speeds;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;

/**
 * What ran in a job. It holds on to no expression.
 *
 * @param speeds the cost model that it was planned with
 * @param explanation the lines of its plan
 */
public record FinishedJob(
    SparkSession session,
    RankAssignment assignment,
    Speeds speeds,
    Schedule schedule,
    Supplier<List<String>> explanation,
    List<RankStats> ranks) {
  /** A file, as the job's session reaches it. */
  public Document document(String path) {
    return new Document(path, session.sessionState().newHadoopConf());
  }

  /** How many communicators its application has bootstrapped so far. */
  public long bootstraps() {
    return Application.of(session.sparkContext()).bootstraps();
  }
}
