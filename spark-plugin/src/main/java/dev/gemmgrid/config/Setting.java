package dev.gemmgrid.config;

import dev.gemmgrid.GemmGridException;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * One setting, which is also an option and a flag.
 *
 * @param key what follows {@code spark.gemmgrid.}
 */
public record Setting<T>(String key, String defaultValue, Values<T> values, String description) {
  public static final String PREFIX = "spark.gemmgrid.";

  /** What a setting takes, in words, and a parser that throws on anything else. */
  public record Values<T>(String expected, Function<String, T> parser, boolean keepsCase) {
    Values(String expected, Function<String, T> parser) {
      this(expected, parser, false);
    }

    static <T> Values<T> oneOf(T[] choices) {
      return new Values<>(
          Arrays.stream(choices).map(Object::toString).collect(Collectors.joining(", ")),
          text ->
              Arrays.stream(choices)
                  .filter(choice -> choice.toString().equals(text))
                  .findFirst()
                  .orElseThrow(IllegalArgumentException::new));
    }

    static Values<Long> between(long lowest, long highest) {
      return new Values<>(
          "a whole number from " + lowest + (highest < Integer.MAX_VALUE ? " to " + highest : ""),
          text -> {
            long value = Long.parseLong(text);
            if (value < lowest || value > highest) {
              throw new IllegalArgumentException();
            }
            return value;
          });
    }

    Values<Optional<T>> orAuto() {
      return new Values<>(
          "auto, " + (expected.contains(",") ? "" : "or ") + expected,
          text -> text.equals("auto") ? Optional.empty() : Optional.of(parser.apply(text)));
    }
  }

  /** Throws an error that calls the setting {@code name}. */
  T parse(String name, String text) {
    try {
      return values.parser.apply(
          values.keepsCase ? text.trim() : text.trim().toLowerCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      throw new GemmGridException(
          "%s cannot be \"%s\". It takes: %s.".formatted(name, text, values.expected));
    }
  }
}
