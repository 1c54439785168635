package dev.gemmgrid.config;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Generates the settings page. With {@code -DwriteDocs} it writes it; otherwise it compares. */
class SettingsPageTest {
  private static final Path PAGE = Path.of("..", "docs", "settings.md");
  private static final String TEMPLATE =
      """
      # Settings

      <!-- Generated from Settings.java: mvn test -pl spark-plugin -am -DwriteDocs -->

      Each key is an option of a product, `a.multiply(b).option("algorithm", "summa")`, and, after
      `spark.gemmgrid.`, a session setting that is that option's default. The options of `read` are in
      [Files](files.md).

      | Key | Default | Values | Meaning |
      |---|---|---|---|
      %s

      ## For tests

      These may change or go.

      | Key | Default | Values | Meaning |
      |---|---|---|---|
      %s
      """;

  @Test
  void thePageListsTheSettingsAsTheyAreDeclared() throws IOException {
    String page = TEMPLATE.formatted(rows(false), rows(true));
    if (System.getProperty("writeDocs") != null) {
      Files.writeString(PAGE, page);
    }
    assertEquals(page, Files.readString(PAGE));
  }

  private static String rows(boolean forTests) {
    return Stream.concat(Settings.OF_PRODUCTS.stream(), Settings.OF_SESSIONS.stream())
        .filter(setting -> setting.key().startsWith("test.") == forTests)
        .map(
            s ->
                "| `%s` | `%s` | %s | %s |"
                    .formatted(s.key(), s.defaultValue(), s.values().expected(), s.description()))
        .collect(Collectors.joining("\n"));
  }
}
