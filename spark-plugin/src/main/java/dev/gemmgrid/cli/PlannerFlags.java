package dev.gemmgrid.cli;

import picocli.CommandLine.Option;

/** The flags that the planner takes, whatever it plans. */
abstract class PlannerFlags extends Flags {
  @Option(
      names = "--profile",
      paramLabel = "FILE",
      order = 13,
      description = "Plan with the links that 'gemmgrid bench collectives' measured.")
  void profile(String value) {
    set("profile", value);
  }
}
