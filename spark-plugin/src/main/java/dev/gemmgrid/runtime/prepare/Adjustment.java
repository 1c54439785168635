package dev.gemmgrid.runtime.prepare;

/** A change to the cells of a row or a column, by one number that is measured on it. */
public enum Adjustment {
  FILL_MISSING("filled"),
  CENTER("centered"),
  /** Divides by the length, but leaves a line of zeros. */
  NORMALIZE("normalized"),
  /** Divides by the length, so that a line of zeros becomes NaN. */
  DIVIDE_BY_LENGTH("normalized");

  final String participle;

  Adjustment(String participle) {
    this.participle = participle;
  }

  Tally newTally(int lines) {
    return switch (this) {
      case FILL_MISSING -> new Tally.Means(lines, /* skipsNaN= */ true);
      case CENTER -> new Tally.Means(lines, /* skipsNaN= */ false);
      case NORMALIZE, DIVIDE_BY_LENGTH -> new Tally.Lengths(lines);
    };
  }

  /** Changes cell i by measure {@code i * stride}. */
  void apply(double[] row, double[] measures, int stride) {
    switch (this) {
      case FILL_MISSING -> {
        for (int col = 0; col < row.length; col++) {
          row[col] = Double.isNaN(row[col]) ? measures[col * stride] : row[col];
        }
      }
      case CENTER -> {
        for (int col = 0; col < row.length; col++) {
          row[col] -= measures[col * stride];
        }
      }
      case NORMALIZE, DIVIDE_BY_LENGTH -> {
        for (int col = 0; col < row.length; col++) {
          double length = measures[col * stride];
          row[col] /= length == 0 && this == NORMALIZE ? 1 : length;
        }
      }
    }
  }
}
