package dev.gemmgrid.catalog;

import dev.gemmgrid.GemmGridException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The parameters of one use of an operator, parsed, and the options that are left. */
final class Given {
  private final String operation;
  private final Map<String, Object> values = new HashMap<>();
  private final CallOptions options;

  Given(String operation, List<Parameter<?>> parameters, Map<String, String> texts) {
    this.operation = operation;
    this.options = new CallOptions(texts);
    for (Parameter<?> parameter : parameters) {
      options
          .take(parameter.key(), parameter.expected(), parameter.parser())
          .ifPresent(value -> values.put(parameter.key(), value));
    }
  }

  <T> T required(Parameter<T> parameter) {
    T value = optional(parameter);
    if (value == null) {
      throw new GemmGridException(
          "The operation %s needs the option %s.".formatted(operation, parameter.key()));
    }
    return value;
  }

  @SuppressWarnings("unchecked") // Its own parser made the value.
  <T> @Nullable T optional(Parameter<T> parameter) {
    return (T) values.get(parameter.key());
  }

  Map<String, String> options() {
    return options.rest();
  }
}
