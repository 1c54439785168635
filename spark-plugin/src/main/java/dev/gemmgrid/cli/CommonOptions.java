package dev.gemmgrid.cli;

import dev.gemmgrid.GridMatrix;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The flags of every command: how to compute, and on which Spark. */
final class CommonOptions {
  static final String VERBOSE = "--verbose";

  /** The product's options. Each flag is another way to give one of them. */
  private final Map<String, String> flags = new LinkedHashMap<>();

  @Spec(Spec.Target.MIXEE)
  private CommandSpec command;

  @Option(
      names = "--option",
      paramLabel = "KEY=VALUE",
      order = 25,
      description = "Any other option of the product, such as grid=2x3. May be repeated.")
  private Map<String, String> options = Map.of();

  @Option(
      names = "--master",
      paramLabel = "URL",
      order = 30,
      description = "Spark's master: local[*] (the default), local[N] or spark://HOST:PORT.")
  private @Nullable String master;

  @Option(
      names = "--conf",
      paramLabel = "KEY=VALUE",
      order = 31,
      description = "A Spark setting. May be repeated.")
  private Map<String, String> settings = Map.of();

  @Option(
      names = "--explain",
      order = 32,
      description = "Print the plan and why it was chosen, then go on.")
  private boolean explain;

  @Option(names = VERBOSE, order = 33, description = "Show Spark's log, and stack traces.")
  private boolean verbose;

  @Option(
      names = "--backend",
      paramLabel = "NAME",
      order = 20,
      description = "auto (a GPU if there is one; the default), cuda or cpu.")
  void backend(String value) {
    choose("backend", value, "auto", "cuda", "cpu");
  }

  @Option(
      names = "--precision",
      paramLabel = "NAME",
      order = 21,
      description = "auto (that of the input; the default), fp64 or fp32.")
  void precision(String value) {
    choose("precision", value, "auto", "fp64", "fp32");
  }

  @Option(
      names = "--algorithm",
      paramLabel = "NAME",
      order = 22,
      description =
          "auto (the cheapest; the default), summa, all-gather, reduce-scatter, all-reduce or"
              + " broadcast.")
  void algorithm(String value) {
    choose(
        "algorithm",
        value,
        "auto",
        "summa",
        "all-gather",
        "reduce-scatter",
        "all-reduce",
        "broadcast");
  }

  @Option(
      names = "--ranks",
      paramLabel = "N",
      order = 23,
      description = "How many ranks share the work. Default: one a GPU, or one a CPU executor.")
  void ranks(String value) {
    count("ranks", value);
  }

  @Option(
      names = "--block-size",
      paramLabel = "N",
      order = 24,
      description = "The side of the blocks that are dealt out to ranks.")
  void blockSize(String value) {
    count("block-size", value);
  }

  boolean explain() {
    return explain;
  }

  boolean verbose() {
    return verbose;
  }

  /** Whether a path without a scheme is sure to mean this machine's disk. */
  boolean pathsAreLocal() {
    return !SparkLauncher.isSubmitted() && !settings.containsKey("spark.hadoop.fs.defaultFS");
  }

  SparkSession startSpark() {
    Optional<String> url = Optional.ofNullable(master);
    Optional<String> problem = url.flatMap(SparkLauncher::problemWithMaster);
    if (problem.isPresent()) {
      throw new ParameterException(command.commandLine(), problem.get());
    }
    Logs.configure(verbose);
    return new SparkLauncher(url, settings, productOptions()).start();
  }

  GridMatrix applyTo(GridMatrix product) {
    GridMatrix configured = product;
    for (Map.Entry<String, String> option : productOptions().entrySet()) {
      configured = configured.option(option.getKey(), option.getValue());
    }
    return configured;
  }

  private Map<String, String> productOptions() {
    Map<String, String> all = new LinkedHashMap<>(options);
    all.putAll(flags);
    return all;
  }

  private void choose(String key, String value, String... choices) {
    if (!List.of(choices).contains(value)) {
      throw invalid(key, "one of " + String.join(", ", choices), value);
    }
    flags.put(key, value);
  }

  private void count(String key, String value) {
    if (!value.matches("[1-9]\\d{0,8}")) {
      throw invalid(key, "a whole number from 1", value);
    }
    flags.put(key, value);
  }

  private ParameterException invalid(String key, String expected, String value) {
    return new ParameterException(
        command.commandLine(), "--%s must be %s, not '%s'.".formatted(key, expected, value));
  }
}
