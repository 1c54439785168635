package dev.gemmgrid.cli;

import dev.gemmgrid.GridMatrix;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** A command that computes a matrix from one file, whose rows are observations. */
abstract class SampleCommand extends FileCommand {
  @Parameters(index = "0", paramLabel = "X", description = "The matrix, with a row a sample.")
  private String input;

  @Mixin private ProductFlags flags;

  /** The product that is written or printed. */
  abstract GridMatrix result(GridMatrix sample, Progress progress);

  @Override
  final List<String> inputs() {
    return List.of(input);
  }

  @Override
  final void compute(SparkSession session, Progress progress) {
    GridMatrix sample = open(session, progress, "X").get(0);
    // As settings, the options reach every product. Only a product's option checks them.
    flags
        .over(common.options())
        .forEach(
            (key, value) -> {
              sample.gram().option(key, value).close();
              session.conf().set("spark.gemmgrid." + key, value);
            });
    deliver(result(sample, progress), progress);
  }
}
