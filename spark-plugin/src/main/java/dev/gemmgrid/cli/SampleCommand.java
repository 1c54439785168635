package dev.gemmgrid.cli;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.ProductReport;
import java.io.PrintWriter;
import java.util.Locale;
import java.util.Map;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** A command that computes a matrix from one file, whose rows are observations. */
abstract class SampleCommand implements Runnable {
  static final String FORMATS =
      "%nThe extension gives a file's format:%n" + LocalFiles.EXTENSIONS + ".%n";

  @Spec private CommandSpec command;

  @Parameters(index = "0", paramLabel = "X", description = "The matrix, with a row a sample.")
  private String input;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "OUT",
      order = 1,
      description = "Where to write the result. Without it, a corner is printed.")
  private @Nullable String output;

  @Option(names = "--overwrite", order = 2, description = "Replace an output that exists.")
  private boolean overwrite;

  @Option(
      names = "--read",
      paramLabel = "KEY=VALUE",
      order = 5,
      description = "How to read X; see 'gemmgrid multiply --help'. May be repeated.")
  private Map<String, String> reads = Map.of();

  @Option(
      names = "--trace",
      paramLabel = "FILE",
      order = 6,
      description = "Write when each step of the last product ran, for Perfetto.")
  private @Nullable String trace;

  @Option(
      names = "--explain",
      order = 32,
      description = "Print the last product's plan and why it was chosen, then go on.")
  private boolean explain;

  @Mixin private ProductFlags flags;

  @Mixin private CommonOptions common;

  /** Checks the command's own flags, before Spark starts. */
  abstract void check();

  /** The product that is written or printed. */
  abstract GridMatrix result(GridMatrix sample, Progress progress);

  @Override
  public final void run() {
    for (String key : reads.keySet()) {
      if (!Operand.READ_KEYS.contains(key)) {
        throw mistake(
            "--read has no option '%s'. Its options are %s."
                .formatted(key, String.join(", ", Operand.READ_KEYS)));
      }
    }
    check();
    if (common.pathsAreLocal()) {
      LocalFiles.checkInput(input);
    }
    checkOutput(output);
    common.withSpark(this::compute);
  }

  final ParameterException mistake(String message) {
    return new ParameterException(command.commandLine(), message);
  }

  final void checkOutput(@Nullable String path) {
    if (path != null && common.pathsAreLocal()) {
      LocalFiles.checkOutput(path, overwrite);
    }
  }

  final void write(GridMatrix matrix, String path) {
    matrix.write(path, overwrite ? SaveMode.Overwrite : SaveMode.ErrorIfExists);
  }

  final PrintWriter err() {
    return command.commandLine().getErr();
  }

  private void compute(SparkSession session) {
    long start = System.nanoTime();
    PrintWriter out = command.commandLine().getOut();
    var progress = new Progress(session, err(), Progress.onTerminal() && !common.verbose());
    GridMatrix sample = Operand.of(input, "", reads).read(session);
    // As settings, the options reach every product. Only a product's option checks them.
    flags
        .over(common.options())
        .forEach(
            (key, value) -> {
              sample.gram().option(key, value).close();
              session.conf().set("spark.gemmgrid." + key, value);
            });
    err().println("X: " + progress.during("Opening", sample::explainString).strip());
    GridMatrix result = result(sample, progress);
    if (explain) {
      out.println(progress.during("Reading", result::explainString).strip());
    }
    String path = output;
    if (path == null) {
      out.print(progress.during("Multiplying", () -> Corner.of(result)));
      out.flush();
    } else {
      progress.during("Multiplying and writing", () -> write(result, path));
    }
    summarize(result, (System.nanoTime() - start) / 1e9);
  }

  private void summarize(GridMatrix result, double seconds) {
    ProductReport report = result.report();
    if (trace != null) {
      report.writeTrace(trace);
    }
    report.fallbackReason().ifPresent(reason -> err().println("Using the CPU: " + reason));
    err()
        .printf(
            Locale.ROOT,
            "%s %s in %.1f s: %s, %d %s on %s.%n",
            output == null ? "Computed" : "Wrote " + output + ",",
            Corner.shape(result.numRows(), result.numCols()),
            seconds,
            report.precision(),
            report.ranks(),
            report.ranks() == 1 ? "rank" : "ranks",
            report.device());
  }
}
