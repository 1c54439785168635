package dev.gemmgrid.cli;

import dev.gemmgrid.GemmGridException;
import java.util.List;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Words a failure for someone at a terminal. */
final class FailureText {
  private FailureText() {}

  static String describe(Throwable failure) {
    if (isShuttingDown()) {
      return "interrupted.";
    }
    List<Throwable> causes = ExceptionUtils.getThrowableList(failure);
    for (Throwable cause : causes) {
      if (cause instanceof OutOfMemoryError) {
        return "Java ran out of memory. Give it more, as in GEMMGRID_JAVA_OPTS=-Xmx16g, or with"
            + " spark.driver.memory and spark.executor.memory on a cluster.";
      }
      if (cause instanceof GemmGridException) {
        String message = String.valueOf(cause.getMessage());
        return message.matches("(?s).*(with|[Gg]ive) the read option.*")
            ? message + "\nRead options are given as --read [a:|b:]key=value."
            : message;
      }
    }
    Throwable root = causes.get(causes.size() - 1);
    String message = root.getMessage() == null ? root.toString() : root.getMessage();
    return message.strip().lines().findFirst().orElse(root.toString())
        + "\nRun again with --verbose for Spark's log and the stack trace.";
  }

  /** After Ctrl-C, Spark stops itself, and what then fails is no news. */
  private static boolean isShuttingDown() {
    try {
      Runtime.getRuntime().removeShutdownHook(new Thread());
      return false;
    } catch (IllegalStateException shuttingDown) {
      return true;
    }
  }
}
