package dev.gemmgrid.cli;

import java.io.PrintWriter;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point of {@code bin/gemmgrid}, and the main class for {@code spark-submit}. */
@Command(
    name = "gemmgrid",
    description = "Multiplies large matrices on the GPUs, or the CPUs, of Apache Spark.",
    subcommands = {
      MultiplyCommand.class,
      TopKCommand.class,
      GramCommand.class,
      PcaCommand.class,
      PlanCommand.class,
      BenchCommand.class,
      DoctorCommand.class
    },
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    usageHelpWidth = 100,
    scope = ScopeType.INHERIT)
public final class Main {
  private Main() {}

  /** Ends with status 2 for a wrong command line, and 1 for any other failure. */
  public static void main(String[] args) {
    int status = commandLine().execute(args);
    // YARN takes any exit of a driver for a failure, even one with status 0.
    if (status != ExitCode.OK || !SparkLauncher.isSubmitted()) {
      System.exit(status);
    }
  }

  static CommandLine commandLine() {
    return new CommandLine(new Main())
        .setExpandAtFiles(false)
        .setParameterExceptionHandler((mistake, args) -> reportUsage(mistake))
        .setExecutionExceptionHandler(
            (failure, command, parsed) -> reportFailure(failure, command));
  }

  private static int reportUsage(ParameterException mistake) {
    CommandLine command = mistake.getCommandLine();
    PrintWriter err = command.getErr();
    err.println("gemmgrid: " + mistake.getMessage());
    UnmatchedArgumentException.printSuggestions(mistake, err);
    err.println("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
    err.flush();
    return ExitCode.USAGE;
  }

  private static int reportFailure(Exception failure, CommandLine command) {
    PrintWriter err = command.getErr();
    if (command.getParseResult().hasMatchedOption(CommonOptions.VERBOSE)) {
      failure.printStackTrace(err);
    }
    err.println("gemmgrid: " + FailureText.describe(failure));
    err.flush();
    return ExitCode.SOFTWARE;
  }

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {"gemmgrid " + Objects.requireNonNullElse(version, "(not packaged)")};
    }
  }
}
