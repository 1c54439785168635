package dev.gemmgrid.runtime;

import dev.gemmgrid.algorithm.Schedule;
import dev.gemmgrid.io.Document;
import dev.gemmgrid.program.Speeds;
import dev.gemmgrid.runtime.job.RankStats;
import dev.gemmgrid.runtime.rank.Application;
import dev.gemmgrid.runtime.rank.Lineup;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;

/**
 * What ran in a job. It holds on to no expression.
 *
 * @param speeds the cost model that it was planned with
 * @param explanation the lines of its plan
 */
public record Run(
    SparkSession session,
    Lineup lineup,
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
