package dev.gemmgrid.integration;

import dev.gemmgrid.GemmGridPlugin;
import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.ProductReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * What {@code Spark35Suite} submits to the older Spark, where no Scala 2.13 class can run. It
 * leaves each product as a file of numbers under a first line that says what computed it.
 */
public final class Spark35Application {
  public static final List<String> FORMATS =
      List.of("mtx", "mtx.gz", "csv", "csv.gz", "tsv", "tsv.gz", "npy", "parquet");

  private final SparkSession spark;
  private final Path folder;

  private Spark35Application(SparkSession spark, Path folder) {
    this.spark = spark;
    this.folder = folder;
  }

  /** Takes the folder of {@code a.csv} and {@code b.csv}, then the algorithms to run. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    try (SparkSession spark =
        SparkSession.builder()
            .config("spark.plugins", GemmGridPlugin.class.getName())
            .getOrCreate()) {
      while (spark.sparkContext().getExecutorMemoryStatus().size() < 3) {
        Thread.sleep(50);
      }
      new Spark35Application(spark, Path.of(arguments[0]))
          .run(Arrays.asList(arguments).subList(1, arguments.length));
    }
  }

  private void run(List<String> algorithms) throws IOException {
    SparkContext context = spark.sparkContext();
    GridMatrix a = read("a.csv");
    GridMatrix b = read("b.csv");
    Slab slab = Slab.madeBy(context, () -> a.multiply(b).explainString()).iterator().next();
    for (String algorithm : algorithms) {
      record(algorithm, a.multiply(b).option("algorithm", algorithm));
    }

    slab.lose(context);
    record("lost-slab", summa(a, b));

    GridMatrix fromRows = GridMatrix.fromRows(a.toRows(), "id", "values");
    GridMatrix fromEntries = GridMatrix.fromEntries(b.toEntries(), "row", "col", "value");
    record("data-frames", summa(fromRows, fromEntries));

    for (String format : FORMATS) {
      a.write(folder.resolve("copy." + format).toString());
      record(format, summa(read("copy." + format), b));
    }
  }

  private GridMatrix read(String name) {
    return GridMatrix.read(spark, folder.resolve(name).toString());
  }

  private static GridMatrix summa(GridMatrix left, GridMatrix right) {
    return left.multiply(right).option("algorithm", "summa");
  }

  private void record(String name, GridMatrix product) throws IOException {
    String rows =
        Arrays.stream(product.toLocal())
            .map(row -> Arrays.stream(row).mapToObj(Double::toString))
            .map(cells -> cells.collect(Collectors.joining(",", "", "\n")))
            .collect(Collectors.joining());
    ProductReport report = product.report();
    Files.writeString(
        folder.resolve(name + ".product"),
        "%s %s %s %d\n%s"
            .formatted(
                spark.version(), report.algorithm(), report.backend(), report.ranks(), rows));
  }
}
