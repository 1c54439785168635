package dev.gemmgrid.cli;

import dev.gemmgrid.GridMatrix;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code gemmgrid gram}. */
@Command(
    name = "gram",
    header = "Compute X'X, or the covariance or correlation between X's columns.",
    customSynopsis = "gemmgrid gram X [-o OUT] [--covariance | --correlation] [OPTIONS]",
    description = FileCommand.FORMATS,
    sortOptions = false,
    footer = {"%nExample:", "  gemmgrid gram x.csv.gz --read columns=0-63 --covariance -o c.npy"})
final class GramCommand extends SampleCommand {
  @Option(names = "--covariance", order = 3, description = "The sample covariance, over n - 1.")
  private boolean covariance;

  @Option(names = "--correlation", order = 4, description = "Pearson's correlation.")
  private boolean correlation;

  @Override
  void check() {
    if (covariance && correlation) {
      throw common.mistake("Give --covariance or --correlation, not both.");
    }
  }

  @Override
  GridMatrix result(GridMatrix sample, Progress progress) {
    if (covariance) {
      return sample.covariance();
    }
    return correlation ? sample.correlation() : sample.gram();
  }
}
