package dev.gemmgrid.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CornerTest {
  @Test
  void showsLabelsTheFullShapeAndThatThereIsMore() {
    assertEquals(
        """
        2,000 x 3 matrix
                  a    b  ...
        pear    1.5   -2  ...
        f?[2Jg  300  NaN  ...
        ...
        """,
        Corner.table(
            new double[][] {{1.5, -2}, {300, Double.NaN}},
            List.of("pear", "f\033[2Jg"),
            List.of("a", "b"),
            2000,
            3));
  }

  @ParameterizedTest
  @CsvSource({
    "177718504, 177718504",
    "0.30000000000000004, 0.3",
    "-1234.56789, -1234.568",
    "1.5e-9, 1.5e-09",
    "1e300, 1e+300",
    "-Infinity, -Infinity"
  })
  void keepsNumbersShort(double value, String expected) {
    assertEquals(expected, Corner.number(value));
  }
}
