package dev.gemmgrid.runtime;

import dev.gemmgrid.GemmGridException;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.spark.sql.SparkSession;

/** The options of one product, over the session's settings as they are when it is planned. */
record Options(SparkSession session, Map<String, String> given) {
  Options(SparkSession session) {
    this(session, Map.of());
  }

  Options with(String key, String value) {
    Setting<?> setting =
        Settings.OF_PRODUCTS.stream()
            .filter(candidate -> candidate.key().equals(key))
            .findFirst()
            .orElseThrow(() -> unknown(key));
    setting.parse("The option " + key, value);
    Map<String, String> all = new HashMap<>(given);
    all.put(key, value);
    return new Options(session, all);
  }

  <T> T get(Setting<T> setting) {
    String name = Setting.PREFIX + setting.key();
    String value = given.get(setting.key());
    return setting.parse(
        name, value != null ? value : session.conf().get(name, setting.defaultValue()));
  }

  private static GemmGridException unknown(String key) {
    return new GemmGridException(
        "A product has no option \"%s\". Its options are %s."
            .formatted(
                key,
                Settings.OF_PRODUCTS.stream()
                    .map(Setting::key)
                    .filter(known -> !known.startsWith("test."))
                    .collect(Collectors.joining(", "))));
  }
}
