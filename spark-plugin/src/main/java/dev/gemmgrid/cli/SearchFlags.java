package dev.gemmgrid.cli;

import java.util.List;
import picocli.CommandLine.Option;

/** The flags that say how a search is computed. */
final class SearchFlags extends PlannerFlags {
  @Option(
      names = "--algorithm",
      paramLabel = "NAME",
      order = 11,
      description = "auto (the default), broadcast or all-gather.")
  void algorithm(String value) {
    choose("algorithm", value, List.of("broadcast", "all-gather"));
  }
}
