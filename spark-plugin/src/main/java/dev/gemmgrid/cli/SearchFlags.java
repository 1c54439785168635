package dev.gemmgrid.cli;

import java.util.List;
import picocli.CommandLine.Option;

/** The flags that say how a search is computed. */
final class SearchFlags extends Flags {
  @Option(
      names = "--algorithm",
      paramLabel = "NAME",
      order = 11,
      description = "auto (the default), broadcast or all-gather.")
  void algorithm(String value) {
    choose("algorithm", value, List.of("broadcast", "all-gather"));
  }

  @Option(
      names = "--profile",
      paramLabel = "FILE",
      order = 13,
      description = "Plan with the links that 'gemmgrid bench collectives' measured.")
  void profile(String value) {
    set("profile", value);
  }
}
