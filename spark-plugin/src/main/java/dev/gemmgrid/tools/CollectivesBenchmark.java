package dev.gemmgrid.tools;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.cluster.Application;
import dev.gemmgrid.cluster.Backend;
import dev.gemmgrid.cluster.RankAssignment;
import dev.gemmgrid.cluster.RankStage;
import dev.gemmgrid.cluster.StageTerms;
import dev.gemmgrid.config.ToolOptions;
import dev.gemmgrid.format.common.Document;
import dev.gemmgrid.spark.RecordShuffle;
import dev.gemmgrid.spark.RecordShuffle.Channel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** Measures the collectives of a session's cluster, in one barrier stage. */
public final class CollectivesBenchmark {
  private static final long LARGEST_BYTES = 8L << 30;

  /** Over sockets or Spark's block transfer, larger messages take long and tell nothing new. */
  private static final long LARGEST_SLOW_BYTES = 32L << 20;

  private final Document table;
  private final Document plot;
  private final Document profile;
  private final SparkSession session;
  private final ToolOptions options;

  /**
   * Checks the options, and that no file in the folder would be replaced against the user's will.
   */
  public CollectivesBenchmark(
      SparkSession session, Map<String, String> given, String folder, boolean overwrite) {
    this.session = session;
    this.options = ToolOptions.onCluster("A benchmark", session, given);
    var configuration = session.sessionState().newHadoopConf();
    this.table = new Document(folder + "/collectives.csv", configuration);
    this.plot = new Document(folder + "/collectives.svg", configuration);
    this.profile = new Document(folder + "/profile.json", configuration);
    for (Document file : List.of(table, plot, profile)) {
      if (file.exists() && !overwrite) {
        throw new GemmGridException(
            "Cannot write " + file.name() + ": it exists. Replace it with --overwrite.");
      }
    }
  }

  /** Measures, writes the files, and returns the lines of the report. */
  public List<String> run(@Nullable Long mostBytes, int iterations) {
    Application application = Application.of(session.sparkContext());
    application.cluster().awaitStartUp(options.request().timeout());
    RankAssignment assignment = application.cluster().assignment(options.request());
    requireUsable(assignment);
    boolean slow = assignment.backend() == Backend.CPU || Findings.shareGpu(assignment.seats());
    long wanted = Objects.requireNonNullElse(mostBytes, slow ? LARGEST_SLOW_BYTES : LARGEST_BYTES);
    long allowed =
        Math.min(
            options.memoryLimit().orElse(Long.MAX_VALUE),
            (long) assignment.machine().memoryBytes());
    long most = Math.min(wanted, allowed);
    long needed = Sweep.smallestForAll(assignment.seats().size());
    if (most < needed) {
      throw new GemmGridException(
          "%d ranks need messages of %d bytes, but the limit is %d."
              .formatted(assignment.seats().size(), needed, most));
    }
    var findings =
        new Findings(
            assignment, measure(application, assignment, options.barrierTerms(), most, iterations));
    table.write(findings::writeCsv);
    profile.write(findings.profile());
    List<String> lines = new ArrayList<>(findings.report());
    Stream.of(assignment.fallbackReason(), assignment.note())
        .filter(Objects::nonNull)
        .forEach(note -> lines.add("Note: " + note));
    if (Plot.hasFonts()) {
      plot.write(new Plot(findings.title(), findings.samples()));
      lines.add("Wrote %s, %s and %s.".formatted(table.name(), plot.name(), profile.name()));
    } else {
      lines.add(
          "Note: no plot was drawn, since Java cannot load a font. Install fontconfig and a font.");
      lines.add("Wrote %s and %s.".formatted(table.name(), profile.name()));
    }
    return lines;
  }

  private static void requireUsable(RankAssignment assignment) {
    if (assignment.machine().barrierRefusal() != null) {
      throw new GemmGridException(
          "Cannot measure collectives: " + assignment.machine().barrierRefusal() + ".");
    }
    if (assignment.seats().size() < 2) {
      throw new GemmGridException(
          "Collectives need two ranks or more, and there is one, on %s. Add GPUs, or give --backend cpu --ranks N."
              .formatted(assignment.deviceName()));
    }
  }

  private static List<Sweep.Outcome> measure(
      Application application,
      RankAssignment assignment,
      StageTerms terms,
      long mostBytes,
      int iterations) {
    var stage =
        new RankStage(
            application,
            assignment,
            terms,
            "bench collectives",
            List.of(),
            0,
            rank ->
                List.of(
                    new RecordShuffle.Entry(
                        Channel.REPORTS, new Sweep(rank, terms, mostBytes, iterations).run())));
    return RecordShuffle.Entry.valuesOf(stage.run(), Channel.REPORTS, Sweep.Outcome.class);
  }
}
