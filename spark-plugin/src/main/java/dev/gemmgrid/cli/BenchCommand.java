package dev.gemmgrid.cli;

import picocli.CommandLine.Command;

/** {@code gemmgrid bench}, which only groups its subcommands. */
@Command(name = "bench", header = "Measure a cluster.", subcommands = CollectivesCommand.class)
final class BenchCommand {}
