package dev.gemmgrid.format.text;

import static dev.gemmgrid.Fuzz.seeded;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NumberParserTest {
  private final NumberParser parser = new NumberParser('.');
  private final Random random = seeded(1);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          12.                       | 12
          -.5                       | -0.5
          +1E+2                     | 100
          1.5D-3                    | 0.0015
          -0                        | -0.0
          0e999999999999            | 0
          1e-999                    | 0
          4.9e-324                  | 4.9e-324
          1.7976931348623157e308    | 1.7976931348623157e308
          9007199254740993          | 9007199254740992
          9007199254740993.00000001 | 9007199254740994
          inf                       | Infinity
          -Infinity                 | -Infinity
          -1.#INF                   | -Infinity
          -nan                      | NaN
          NaN                       | NaN
          TRUE                      | 1
          \u22122.5                 | -2.5
          """)
  void readsUsualSpellings(String text, double expected) {
    assertTrue(parser.parse(text));
    assertEquals(expected, parser.value());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "", "-", ".", "e5", "1e", "1e+", "1.2.3", "1,5", "1 2", "0x10", "0x1p3", "-0X1p3", "1d",
        "1f", "1e999", "--1"
      })
  void refusesWhatIsNotOneFiniteNumber(String text) {
    assertFalse(parser.parse(text));
  }

  @Test
  void takesACommaForTheMarkOnlyIfAsked() {
    NumberParser german = new NumberParser(',');
    assertTrue(german.parse("-1,25e-320"));
    assertEquals(-1.25e-320, german.value());
    assertFalse(german.parse("1.25"));
  }

  @Test
  void readsAlikeAfterANumberInAnotherSpelling() {
    assertTrue(parser.parse("1D2"));
    assertAgrees("-1.5E3");
    assertFalse(parser.parse("1,5"));
  }

  @Test
  void agreesWithTheJdkOnPrintedDoubles() {
    for (int i = 0; i < 5_000; i++) {
      assertAgrees(Double.toString(anyDouble()));
      assertAgrees(Double.toString(random.nextGaussian()));
    }
  }

  private double anyDouble() {
    double value = Double.longBitsToDouble(random.nextLong());
    return Double.isFinite(value) ? value : 1;
  }

  private void assertAgrees(String text) {
    assertTrue(parser.parse(text), text);
    assertEquals(Double.parseDouble(text), parser.value(), text);
  }
}
