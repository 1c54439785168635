package dev.gemmgrid.cli;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags of every command that starts Spark: which one, and on which of its devices. */
final class CommonOptions extends Flags {
  static final String VERBOSE = "--verbose";

  @Option(
      names = "--option",
      paramLabel = "KEY=VALUE",
      order = 25,
      description = "Any other option, such as timeout=10min. May be repeated.")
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

  @Option(names = VERBOSE, order = 33, description = "Show Spark's log, and stack traces.")
  private boolean verbose;

  @Option(
      names = "--backend",
      paramLabel = "NAME",
      order = 20,
      description = "auto (a GPU if there is one; the default), cuda or cpu.")
  void backend(String value) {
    choose("backend", value, List.of("cuda", "cpu"));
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
      names = "--memory-limit",
      paramLabel = "SIZE",
      order = 24,
      converter = ByteCount.class,
      description = "The device memory that a rank may take, such as 512m. Default: what is free.")
  void memoryLimit(long bytes) {
    set("memory.limit", Long.toString(bytes));
  }

  boolean verbose() {
    return verbose;
  }

  Map<String, String> options() {
    return over(options);
  }

  /** Whether a path without a scheme is sure to mean this machine's disk. */
  boolean pathsAreLocal() {
    return !SparkLauncher.isSubmitted() && !settings.containsKey("spark.hadoop.fs.defaultFS");
  }

  /** Starts Spark for some work, and stops it afterwards. */
  void withSpark(Consumer<SparkSession> work) {
    Optional<String> url = Optional.ofNullable(master);
    Optional<String> problem = url.flatMap(SparkLauncher::problemWithMaster);
    if (problem.isPresent()) {
      throw mistake(problem.get());
    }
    Logs.configure(verbose);
    SparkSession session = new SparkLauncher(url, settings, options()).start();
    try {
      work.accept(session);
    } catch (OutOfMemoryError e) {
      throw new IllegalStateException(e); // picocli reports only exceptions.
    } finally {
      session.stop();
    }
  }
}
