package dev.gemmgrid.doctor;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.cluster.Census.Member;
import dev.gemmgrid.spark.Failures;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** What is wrong, each with its remedy. What holds for several executors is said once. */
final class FindingList {
  enum Severity {
    /** Products fail, or cannot use a GPU that is there. */
    PROBLEM,
    /** Products work, but slower or in fewer ways than they could. */
    WARNING
  }

  private record Finding(Severity severity, String what, String remedy) {}

  private final Map<Finding, Set<String>> executors = new LinkedHashMap<>();

  /** Of the whole application. {@code what} has no full stop, and the remedy is a sentence. */
  void add(Severity severity, String what, String remedy) {
    executors.putIfAbsent(new Finding(severity, what, remedy), new LinkedHashSet<>());
  }

  void add(Severity severity, Member executor, String what, String remedy) {
    executors
        .computeIfAbsent(new Finding(severity, what, remedy), key -> new LinkedHashSet<>())
        .add(executor.id());
  }

  List<String> of(Severity severity) {
    return executors.entrySet().stream()
        .filter(entry -> entry.getKey().severity == severity)
        .map(entry -> where(entry.getValue()) + sentences(entry.getKey()))
        .toList();
  }

  private static String where(Set<String> ids) {
    return ids.isEmpty()
        ? ""
        : (ids.size() == 1 ? "Executor " : "Executors ") + String.join(", ", ids) + ": ";
  }

  private static String sentences(Finding finding) {
    return (finding.what.replaceFirst("\\.$", "") + ". " + finding.remedy).strip();
  }

  /** One line. The user's interruption is no finding, and is thrown on. */
  static String describe(Exception failure) {
    if (ExceptionUtils.indexOfType(failure, InterruptedException.class) >= 0) {
      throw Failures.undeclared(failure);
    }
    String message =
        failure instanceof GemmGridException
            ? String.valueOf(failure.getMessage())
            : ExceptionUtils.getRootCauseMessage(failure);
    return message.strip().lines().findFirst().orElse(failure.toString());
  }
}
