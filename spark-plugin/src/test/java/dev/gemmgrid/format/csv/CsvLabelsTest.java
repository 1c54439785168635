package dev.gemmgrid.format.csv;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CsvLabelsTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "=A1",
        " +1",
        "-x",
        "@sum",
        "\uff1dA1",
        "\tx",
        "007",
        "2310009E13",
        "12345678901234567890",
        "1,5",
        "50%",
        "$5",
        "5 €",
        "(12)",
        "3/4",
        "10:30",
        "9 PM",
        "2024-01-05T10:00",
        "SEPT2",
        "MARCH1",
        "Dec-24",
        "1-Mar",
        "5 May 2024",
        "TRUE",
        "#N/A",
        "#DIV/0!",
        "'=A1"
      })
  void whatASpreadsheetWouldChangeGetsAnApostrophe(String text) {
    assertEquals("'" + text, CsvLabels.guard(text));
    assertEquals(text, CsvLabels.unguard(CsvLabels.guard(text)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"pear", "TP53", "may", "marker1", "3f2b9c", "a=b", "it's", "'tis", "#1"})
  void otherTextIsLeftAlone(String text) {
    assertEquals(text, CsvLabels.guard(text));
    assertEquals(text, CsvLabels.unguard(text));
  }
}
