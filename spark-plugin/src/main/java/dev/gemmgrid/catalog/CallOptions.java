package dev.gemmgrid.catalog;

import dev.gemmgrid.GemmGridException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A call's options. The function takes its own, and the rest are those of the operation. */
public final class CallOptions {
  private final Map<String, String> left;

  public CallOptions(Map<String, String> given) {
    left = new TreeMap<>(given);
  }

  /** A constant as an option's value: {@code EACH_ROW} is {@code each-row}. */
  public static String word(Object choice) {
    return choice.toString().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** The parser throws an {@code IllegalArgumentException} for what is not {@code expected}. */
  public <T> Optional<T> take(String key, String expected, Function<String, T> parser) {
    String text = left.remove(key);
    try {
      return Optional.ofNullable(text).map(String::trim).map(parser);
    } catch (IllegalArgumentException e) {
      throw new GemmGridException(
          "The option %s cannot be \"%s\". It takes: %s.".formatted(key, text, expected));
    }
  }

  public <T> Optional<T> choice(String key, List<T> choices) {
    return take(key, words(choices), text -> chosen(choices, text));
  }

  public boolean flag(String key) {
    return choice(key, List.of(true, false)).orElse(false);
  }

  public Optional<Double> number(String key) {
    return take(key, "a number", Double::valueOf);
  }

  public String text(String key) {
    return take(key, "text", text -> text)
        .orElseThrow(() -> new GemmGridException("The option " + key + " is missing."));
  }

  /** Those not taken so far, by key. */
  public Map<String, String> rest() {
    return new TreeMap<>(left);
  }

  static String words(List<?> choices) {
    return choices.stream().map(CallOptions::word).collect(Collectors.joining(", "));
  }

  static <T> T chosen(List<T> choices, String text) {
    return choices.stream()
        .filter(choice -> word(choice).equalsIgnoreCase(text))
        .findFirst()
        .orElseThrow(IllegalArgumentException::new);
  }
}
