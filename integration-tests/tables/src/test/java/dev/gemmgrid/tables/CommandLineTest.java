package dev.gemmgrid.tables;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.spark.SparkSchemaUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command line in a JVM of its own, which has the formats' jars and none of their settings. */
class CommandLineTest extends TableTestBase {
  @TempDir Path folder;

  @Test
  void multipliesADeltaTableByAnIcebergTable() throws IOException, InterruptedException {
    String delta = folder.resolve("delta").toString();
    rows(new double[][] {{1, 2}, {3, 4}, {100, 100}})
        .write()
        .format("delta")
        .option("delta.enableDeletionVectors", true)
        .save(delta);
    SPARK.sql("delete from delta.`%s` where id = 2".formatted(delta));
    String iceberg = folder.resolve("iceberg").toString();
    new HadoopTables().create(SparkSchemaUtil.convert(rows(OLD).schema()), iceberg);
    rows(OLD).write().format("iceberg").mode("append").save(iceberg);
    rows(NEW).write().format("iceberg").mode("overwrite").save(iceberg);

    Path output = folder.resolve("product.npy");
    runCommand(
        "multiply", delta, iceberg, "--transpose-a", "--backend", "cpu", "-o", output.toString());
    assertCells(NEW_GRAM, read(output));
  }

  private void runCommand(String... arguments) throws IOException, InterruptedException {
    Path log = folder.resolve("command.log");
    List<String> java =
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "@../spark-jvm.options",
            "-XX:TieredStopAtLevel=1",
            "-Dspark.databricks.delta.snapshotPartitions=1", // Only for speed.
            "-cp",
            System.getProperty("java.class.path"),
            "dev.gemmgrid.cli.Main");
    Process command =
        new ProcessBuilder(Stream.concat(java.stream(), Stream.of(arguments)).toList())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      assertTrue(command.waitFor(3, TimeUnit.MINUTES), "the command did not end");
      assertEquals(0, command.exitValue(), Files.readString(log));
    } finally {
      command.destroyForcibly();
    }
  }
}
