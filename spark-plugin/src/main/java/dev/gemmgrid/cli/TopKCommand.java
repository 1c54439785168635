package dev.gemmgrid.cli;

import static org.apache.spark.sql.functions.col;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.Metric;
import dev.gemmgrid.ProductReport;
import dev.gemmgrid.Search;
import dev.gemmgrid.io.MatchFiles;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code gemmgrid top-k}. Results go to stdout, and all that is said about them to stderr. */
@Command(
    name = "top-k",
    header = "Find each row's best matches, exactly.",
    customSynopsis = "gemmgrid top-k QUERIES (CORPUS | --self) [-k N] [-o OUT] [OPTIONS]",
    description = "%nThe extension gives an input's format:%n" + LocalFiles.EXTENSIONS + ".%n",
    sortOptions = false,
    footer = {
      "%nExamples:",
      "  gemmgrid top-k users.npy items.npy -k 20 --metric dot -o best.csv",
      "  gemmgrid top-k documents.parquet --self --within 0.95 -o twins.parquet"
    })
final class TopKCommand implements Runnable {
  private static final int PRINTED_ROWS = 20;

  @Spec private CommandSpec command;

  @Parameters(index = "0", paramLabel = "QUERIES", description = "The rows to find matches for.")
  private String queriesPath;

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "CORPUS",
      description = "The rows to choose from.")
  private @Nullable String corpusPath;

  @Option(names = "--self", order = 1, description = "Choose from the other rows of QUERIES.")
  private boolean self;

  @Option(names = "-k", paramLabel = "N", order = 2, description = "Matches a query. Default: 10.")
  private int k = 10;

  private Metric metric = Metric.COSINE;

  @Option(
      names = "--within",
      paramLabel = "SCORE",
      order = 4,
      description = "Keep only scores of at least this; for l2, distances of at most this.")
  private @Nullable Double threshold;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "OUT",
      order = 5,
      description = "A .csv, .tsv or .parquet for the matches. Without it, the first are printed.")
  private @Nullable String output;

  @Option(names = "--overwrite", order = 6, description = "Replace OUT if it exists.")
  private boolean overwrite;

  @Option(
      names = "--read",
      paramLabel = "[a:|b:]KEY=VALUE",
      order = 7,
      description = "How to read both files, QUERIES (a:) or CORPUS (b:), as for multiply.")
  private Map<String, String> reads = Map.of();

  @Option(
      names = "--trace",
      paramLabel = "FILE",
      order = 8,
      description = "Write when each step ran, for Perfetto or chrome://tracing.")
  private @Nullable String trace;

  @Option(
      names = "--explain",
      order = 32,
      description = "Print the back end and the steps that ran.")
  private boolean explain;

  @Mixin private SearchFlags flags;

  @Mixin private CommonOptions common;

  @Option(
      names = "--metric",
      paramLabel = "NAME",
      order = 3,
      description = "cosine (the default), dot or l2.")
  void metric(String name) {
    try {
      metric = Metric.valueOf(name.toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      throw common.mistake("--metric must be cosine, dot or l2, not '%s'.".formatted(name));
    }
  }

  @Override
  public void run() {
    checkBeforeSpark();
    common.withSpark(this::search);
  }

  private void checkBeforeSpark() {
    if (self == (corpusPath != null)) {
      throw common.mistake("Give either CORPUS or --self.");
    }
    if (k < 1) {
      throw common.mistake("-k must be a whole number from 1, not %d.".formatted(k));
    }
    for (String key : reads.keySet()) {
      if (!Operand.READ_KEYS.contains(key.replaceFirst("^[ab]:", ""))) {
        throw common.mistake(
            "--read has no option '%s'. Its options are %s."
                .formatted(key, String.join(", ", Operand.READ_KEYS)));
      }
    }
    if (common.pathsAreLocal()) {
      LocalFiles.checkInput(queriesPath);
      if (corpusPath != null) {
        LocalFiles.checkInput(corpusPath);
      }
      if (output != null) {
        LocalFiles.checkOutput(output, overwrite);
      }
    }
  }

  private void search(SparkSession session) {
    long start = System.nanoTime();
    PrintWriter out = command.commandLine().getOut();
    PrintWriter err = command.commandLine().getErr();
    Progress progress = new Progress(session, err, Progress.onTerminal() && !common.verbose());
    String path = output;
    if (path != null) {
      MatchFiles.checkOutput(session, path, overwrite);
    }
    Search search = configured(open(session, progress));
    Dataset<Row> matches = progress.during("Searching", () -> search.topK(k));
    ProductReport report = search.report(k);
    if (explain) {
      out.println("On " + report.backend() + ": " + report);
      report.steps().forEach(out::println);
    }
    if (path == null) {
      out.print(firstRows(matches));
    } else {
      progress.during("Writing", () -> MatchFiles.write(matches, path, overwrite));
    }
    out.flush();
    if (trace != null) {
      report.writeTrace(trace);
    }
    report.fallbackReason().ifPresent(reason -> err.println("Using the CPU: " + reason));
    err.println(summary(report, (System.nanoTime() - start) / 1e9));
  }

  private Search open(SparkSession session, Progress progress) {
    PrintWriter err = command.commandLine().getErr();
    Operand queriesFile = Operand.of(queriesPath, "a:", reads);
    GridMatrix queries = queriesFile.read(session);
    err.println("Queries: " + progress.during("Opening", queries::explainString).strip());
    if (corpusPath == null) {
      return queries.searchSelf(metric);
    }
    Operand corpusFile = Operand.of(corpusPath, "b:", reads);
    GridMatrix corpus = corpusFile.equals(queriesFile) ? queries : corpusFile.read(session);
    err.println("Corpus: " + progress.during("Opening", corpus::explainString).strip());
    return queries.search(corpus, metric);
  }

  private Search configured(Search plain) {
    Search search = threshold == null ? plain : plain.within(threshold);
    for (Map.Entry<String, String> option : flags.over(common.options()).entrySet()) {
      search = search.option(option.getKey(), option.getValue());
    }
    return search;
  }

  private static String firstRows(Dataset<Row> matches) {
    List<Row> rows = matches.orderBy(col("query_id"), col("rank")).takeAsList(PRINTED_ROWS + 1);
    List<List<String>> lines = new ArrayList<>();
    lines.add(List.of(matches.columns()));
    for (Row row : rows.subList(0, Math.min(rows.size(), PRINTED_ROWS))) {
      lines.add(
          List.of(
              Corner.label(row.get(0)),
              Corner.label(row.get(1)),
              Corner.number(row.getDouble(2)),
              Integer.toString(row.getInt(3))));
    }
    return Corner.align(lines) + (rows.size() > PRINTED_ROWS ? "...\n" : "");
  }

  private String summary(ProductReport report, double seconds) {
    return String.format(
        Locale.ROOT,
        "%s the top %d by %s in %.1f s: %s, %d %s on %s.",
        output == null ? "Found" : "Wrote " + output + ",",
        k,
        metric.name().toLowerCase(Locale.ROOT),
        seconds,
        report.algorithm(),
        report.ranks(),
        report.ranks() == 1 ? "rank" : "ranks",
        report.device());
  }
}
