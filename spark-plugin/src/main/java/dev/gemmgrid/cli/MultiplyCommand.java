package dev.gemmgrid.cli;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.ProductReport;
import java.io.PrintWriter;
import java.util.Locale;
import java.util.Map;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code gemmgrid multiply}. Results go to stdout, and all that is said about them to stderr. */
@Command(
    name = "multiply",
    header = "Multiply two matrices.",
    customSynopsis = "gemmgrid multiply A B [-o OUT] [OPTIONS]",
    description = "%nThe extension gives a file's format:%n" + LocalFiles.EXTENSIONS + ".%n",
    sortOptions = false,
    footer = {
      "%nRead options (worked out from the file if not given):",
      "  header=true|false          whether the table starts with the columns' names",
      "  id-column=COLUMN|none      the column of row ids, by name or by position from 0",
      "  columns=LIST               the value columns: names, positions and ranges, as in 0-63,70",
      "  delimiter=comma|semicolon|tab|blanks   decimal=point|comma   encoding=NAME",
      "  skip-lines=N               lines to pass over before the table",
      "  missing=nan|zero           what an empty cell or NA stands for; otherwise an error",
      "%nExamples:",
      "  gemmgrid multiply a.csv b.csv",
      "  gemmgrid multiply x.csv.gz x.csv.gz --transpose-a --read columns=0-63 -o gram.npy",
      "  gemmgrid multiply a.mtx b.parquet --algorithm summa --ranks 4 --explain -o c.parquet"
    })
final class MultiplyCommand implements Runnable {
  @Spec private CommandSpec command;

  @Parameters(index = "0", paramLabel = "A", description = "The left matrix.")
  private String leftPath;

  @Parameters(index = "1", paramLabel = "B", description = "The right matrix.")
  private String rightPath;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "OUT",
      order = 1,
      description = "Where to write the product. Without it, a corner is printed.")
  private @Nullable String output;

  @Option(names = "--overwrite", order = 2, description = "Replace OUT if it exists.")
  private boolean overwrite;

  @Option(names = "--transpose-a", order = 3, description = "Use the transpose of A.")
  private boolean transposeLeft;

  @Option(names = "--transpose-b", order = 4, description = "Use the transpose of B.")
  private boolean transposeRight;

  @Option(
      names = "--read",
      paramLabel = "[a:|b:]KEY=VALUE",
      order = 5,
      description = "How to read both files, or one of them; see below. May be repeated.")
  private Map<String, String> reads = Map.of();

  @Option(
      names = "--trace",
      paramLabel = "FILE",
      order = 6,
      description = "Write when each step ran, for Perfetto or chrome://tracing.")
  private @Nullable String trace;

  @Option(
      names = "--explain",
      order = 32,
      description = "Print the plan and why it was chosen, then go on.")
  private boolean explain;

  @Mixin private ProductFlags flags;

  @Mixin private CommonOptions common;

  @Override
  public void run() {
    checkBeforeSpark();
    common.withSpark(this::multiply);
  }

  private void checkBeforeSpark() {
    for (String key : reads.keySet()) {
      if (!Operand.READ_KEYS.contains(key.replaceFirst("^[ab]:", ""))) {
        throw new ParameterException(
            command.commandLine(),
            "--read has no option '%s'. Its options are %s, each with a: or b: before it if it is for one file."
                .formatted(key, String.join(", ", Operand.READ_KEYS)));
      }
    }
    if (common.pathsAreLocal()) {
      LocalFiles.checkInput(leftPath);
      LocalFiles.checkInput(rightPath);
      if (output != null) {
        LocalFiles.checkOutput(output, overwrite);
      }
    }
  }

  private void multiply(SparkSession session) {
    long start = System.nanoTime();
    PrintWriter out = command.commandLine().getOut();
    PrintWriter err = command.commandLine().getErr();
    Progress progress = new Progress(session, err, Progress.onTerminal() && !common.verbose());

    Operand leftFile = Operand.of(leftPath, "a:", reads);
    Operand rightFile = Operand.of(rightPath, "b:", reads);
    boolean same = leftFile.equals(rightFile);
    GridMatrix left = leftFile.read(session);
    GridMatrix right = same ? left : rightFile.read(session);
    GridMatrix product =
        withOptions(
            (transposeLeft ? left.transpose() : left)
                .multiply(transposeRight ? right.transpose() : right));

    err.println(
        (same ? "A and B: " : "A: ") + progress.during("Opening", left::explainString).strip());
    if (!same) {
      err.println("B: " + progress.during("Opening", right::explainString).strip());
    }
    if (explain) {
      out.println(progress.during("Reading", product::explainString).strip());
    }
    String path = output;
    if (path == null) {
      out.print(progress.during("Multiplying", () -> Corner.of(product)));
      out.flush();
    } else {
      SaveMode mode = overwrite ? SaveMode.Overwrite : SaveMode.ErrorIfExists;
      progress.during("Multiplying and writing", () -> product.write(path, mode));
    }
    ProductReport report = product.report();
    if (trace != null) {
      report.writeTrace(trace);
    }
    report.fallbackReason().ifPresent(reason -> err.println("Using the CPU: " + reason));
    err.println(summary(product, report, (System.nanoTime() - start) / 1e9));
  }

  private GridMatrix withOptions(GridMatrix product) {
    GridMatrix configured = product;
    for (Map.Entry<String, String> option : flags.over(common.options()).entrySet()) {
      configured = configured.option(option.getKey(), option.getValue());
    }
    return configured;
  }

  private String summary(GridMatrix product, ProductReport report, double seconds) {
    return String.format(
        Locale.ROOT,
        "%s %s in %.1f s: %s, %s, %d %s on %s. Math hid %.0f%% of the transfers.",
        output == null ? "Computed" : "Wrote " + output + ",",
        Corner.shape(product.numRows(), product.numCols()),
        seconds,
        report.algorithm(),
        report.precision(),
        report.ranks(),
        report.ranks() == 1 ? "rank" : "ranks",
        report.device(),
        100 * report.hiddenShare());
  }
}
