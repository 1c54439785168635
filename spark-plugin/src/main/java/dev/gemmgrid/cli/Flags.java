package dev.gemmgrid.cli;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** A group of flags, each of which is another way to give the option of its name. */
abstract class Flags {
  private final Map<String, String> options = new LinkedHashMap<>();

  @Spec(Spec.Target.MIXEE)
  private CommandSpec command;

  /** The given options, and over them those of these flags. */
  final Map<String, String> over(Map<String, String> given) {
    Map<String, String> all = new LinkedHashMap<>(given);
    all.putAll(options);
    return all;
  }

  final void set(String key, String value) {
    options.put(key, value);
  }

  final void choose(String key, String value, List<String> choices) {
    if (!value.equals("auto") && !choices.contains(value)) {
      throw invalid(key, "one of auto, " + String.join(", ", choices), value);
    }
    set(key, value);
  }

  final void count(String key, String value) {
    if (!value.matches("[1-9]\\d{0,8}")) {
      throw invalid(key, "a whole number from 1", value);
    }
    set(key, value);
  }

  final ParameterException mistake(String message) {
    return new ParameterException(command.commandLine(), message);
  }

  private ParameterException invalid(String key, String expected, String value) {
    return mistake("--%s must be %s, not '%s'.".formatted(key, expected, value));
  }
}
