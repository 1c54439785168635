package dev.gemmgrid.cli;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.GemmGridPlugin;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** Starts Spark for a command. Under spark-submit it adds only what the command's flags say. */
record SparkLauncher(
    Optional<String> master, Map<String, String> settings, Map<String, String> productOptions) {

  private static final String STANDALONE = "spark://";
  private static final Pattern EMBEDDED_MASTER =
      Pattern.compile(
          "local(\\[(\\*|[1-9]\\d*)(\\s*,\\s*\\d+)?])?"
              + "|local-cluster\\[\\s*[1-9]\\d*(\\s*,\\s*[1-9]\\d*){2}\\s*]"
              + "|spark://[^,]+:\\d{1,5}(,[^,]+:\\d{1,5})*");
  private static final Pattern RANKS = Pattern.compile("(\\d{1,3})(?:x(\\d{1,2}))?");
  private static final String DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension";
  private static final String DELTA_CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog";
  private static final String ICEBERG_CATALOG = "org.apache.iceberg.spark.SparkCatalog";
  private static final int CONNECT_MILLIS = 5_000;

  /** Whether spark-submit started this JVM. It passes on its settings as system properties. */
  static boolean isSubmitted() {
    return System.getProperty("spark.submit.deployMode") != null;
  }

  static Optional<String> problemWithMaster(String url) {
    return isSubmitted() || EMBEDDED_MASTER.matcher(url).matches()
        ? Optional.empty()
        : Optional.of(
            "--master must be local[*], local[N], local-cluster[EXECUTORS,CORES,MB] or spark://HOST:PORT, not '%s'. For YARN and Kubernetes, use spark-submit."
                .formatted(url));
  }

  SparkSession start() {
    SparkConf conf = configuration();
    String url = conf.get("spark.master");
    if (!isSubmitted() && url.startsWith(STANDALONE) && problemWithMaster(url).isEmpty()) {
      checkReachable(url);
    }
    return SparkSession.builder().config(conf).getOrCreate();
  }

  SparkConf configuration() {
    SparkConf conf = new SparkConf();
    settings.forEach(conf::set);
    master.ifPresent(conf::setMaster);
    conf.setIfMissing("spark.app.name", "gemmgrid");
    if (isSubmitted()) {
      return conf;
    }
    int ranks = Math.max(ranks(option(conf, "ranks")), ranks(option(conf, "grid")));
    int cores = Runtime.getRuntime().availableProcessors();
    conf.setIfMissing("spark.master", ranks > cores ? "local[" + ranks + "]" : "local[*]");
    conf.setIfMissing("spark.ui.enabled", "false");
    String url = conf.get("spark.master");
    if (url.startsWith("local")) {
      conf.setIfMissing("spark.driver.host", "127.0.0.1");
    }
    if (!url.matches("local(\\[.*)?")) {
      List.of(JavaSparkContext.jarOfClass(SparkLauncher.class))
          .forEach(jar -> append(conf, "spark.jars", "file:" + jar));
    }
    if (!option(conf, "backend").equals("cpu")) {
      append(conf, "spark.plugins", GemmGridPlugin.class.getName());
    }
    prepareTableFormats(conf);
    return conf;
  }

  /** What Delta and Iceberg need to read a table by its path, if their jars have been added. */
  private static void prepareTableFormats(SparkConf conf) {
    if (isPresent(DELTA_EXTENSION)
        && !conf.get("spark.sql.extensions", "").contains(DELTA_EXTENSION)) {
      append(conf, "spark.sql.extensions", DELTA_EXTENSION);
      conf.setIfMissing("spark.sql.catalog.spark_catalog", DELTA_CATALOG);
    }
    if (isPresent(ICEBERG_CATALOG)) {
      // Iceberg's default needs Hive, which the embedded Spark lacks. The warehouse is never used.
      String catalog = "spark.sql.catalog.default_iceberg";
      conf.setIfMissing(catalog, ICEBERG_CATALOG);
      conf.setIfMissing(catalog + ".type", "hadoop");
      conf.setIfMissing(catalog + ".warehouse", System.getProperty("java.io.tmpdir"));
    }
  }

  private static boolean isPresent(String className) {
    return SparkLauncher.class.getResource("/" + className.replace('.', '/') + ".class") != null;
  }

  private String option(SparkConf conf, String key) {
    return productOptions.getOrDefault(key, conf.get("spark.gemmgrid." + key, ""));
  }

  /** The ranks in a count or a grid. Anything else is for the product to refuse. */
  private static int ranks(String option) {
    Matcher sizes = RANKS.matcher(option);
    if (!sizes.matches()) {
      return 1;
    }
    return Integer.parseInt(sizes.group(1))
        * (sizes.group(2) == null ? 1 : Integer.parseInt(sizes.group(2)));
  }

  private static void append(SparkConf conf, String key, String item) {
    String items = conf.get(key, "");
    conf.set(key, items.isEmpty() ? item : items + "," + item);
  }

  /** Spark itself would try for a minute, and then say only that it has stopped. */
  private static void checkReachable(String url) {
    String reason = "";
    for (String address : url.substring(STANDALONE.length()).split(",", -1)) {
      int colon = address.lastIndexOf(':');
      try (Socket socket = new Socket()) {
        int port = Integer.parseInt(address.substring(colon + 1));
        socket.connect(new InetSocketAddress(address.substring(0, colon), port), CONNECT_MILLIS);
        return;
      } catch (UnknownHostException e) {
        reason = "unknown host";
      } catch (IOException | IllegalArgumentException e) {
        reason = String.valueOf(e.getMessage());
      }
    }
    throw new GemmGridException("No Spark master answers at %s: %s.".formatted(url, reason));
  }
}
