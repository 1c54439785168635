package dev.gemmgrid.cli;

import dev.gemmgrid.tools.CollectivesBenchmark;
import java.io.PrintWriter;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code gemmgrid bench collectives}. */
@Command(
    name = "collectives",
    header = "Measure all-reduce, all-gather, reduce-scatter and broadcast.",
    customSynopsis = "gemmgrid bench collectives [-o FOLDER] [OPTIONS]",
    description = "%nIt compares NCCL's algorithms, and saves a profile for the planner.%n",
    sortOptions = false)
final class CollectivesCommand implements Runnable {
  private static final int MOST_ITERATIONS = 10_000;

  @Spec private CommandSpec command;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FOLDER",
      order = 1,
      description = "Where collectives.csv, collectives.svg and profile.json go. Default: here.")
  private String folder = ".";

  @Option(names = "--overwrite", order = 2, description = "Replace those files if they exist.")
  private boolean overwrite;

  @Option(
      names = "--max-bytes",
      paramLabel = "SIZE",
      order = 3,
      converter = ByteCount.class,
      description =
          "The largest message, if memory allows. Default: 8g; 32m on the CPU or a shared GPU.")
  private @Nullable Long mostBytes;

  @Option(
      names = "--iterations",
      paramLabel = "N",
      order = 4,
      description = "How often each size is timed; fewer for very large ones. Default: 20.")
  private int iterations = 20;

  @Mixin private CommonOptions common;

  @Override
  public void run() {
    if (iterations < 1 || iterations > MOST_ITERATIONS) {
      throw common.mistake(
          "--iterations must be from 1 to %d, not %d.".formatted(MOST_ITERATIONS, iterations));
    }
    if (folder.isEmpty()) {
      throw common.mistake("--output must name a folder.");
    }
    common.withSpark(this::measure);
  }

  private void measure(SparkSession session) {
    var benchmark = new CollectivesBenchmark(session, common.options(), folder, overwrite);
    var progress =
        new Progress(
            session, command.commandLine().getErr(), Progress.onTerminal() && !common.verbose());
    PrintWriter out = command.commandLine().getOut();
    progress.during("Measuring", () -> benchmark.run(mostBytes, iterations)).forEach(out::println);
    out.flush();
  }
}
