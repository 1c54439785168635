package dev.gemmgrid.cli;

import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.Pca;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code gemmgrid pca}. */
@Command(
    name = "pca",
    header = "Project X's centered rows on their first principal components.",
    customSynopsis = "gemmgrid pca X -k N [-o OUT] [--components FILE] [OPTIONS]",
    description = FileCommand.FORMATS,
    sortOptions = false,
    footer = {"%nExample:", "  gemmgrid pca x.parquet -k 2 -o scores.csv --components axes.csv"})
final class PcaCommand extends SampleCommand {
  @Option(
      names = "-k",
      paramLabel = "N",
      required = true,
      order = 0,
      description = "The number of components.")
  private int count;

  @Option(
      names = "--components",
      paramLabel = "FILE",
      order = 3,
      description = "Also write the components: a column each, with a row for each column of X.")
  private @Nullable String components;

  @Override
  void check() {
    if (count < 1) {
      throw common.mistake("-k must be a whole number from 1, not '" + count + "'.");
    }
    checkOutput(components);
  }

  @Override
  GridMatrix result(GridMatrix sample, Progress progress) {
    Pca pca = progress.during("Decomposing", () -> sample.pca(count));
    err()
        .println(
            Arrays.stream(pca.varianceRatios())
                .mapToObj(Corner::number)
                .collect(Collectors.joining(", ", "Shares of the variance: ", "")));
    if (components != null) {
      write(pca.components(), components);
    }
    return pca.scores();
  }
}
