package dev.gemmgrid.plan.builder;

import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.program.Buffer;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Indices;

/** Some rows and columns of a matrix. */
public record Tile(Indices rows, Indices cols) {
  public static final Tile NOTHING = new Tile(Indices.EMPTY, Indices.EMPTY);

  public boolean isEmpty() {
    return rows.isEmpty() || cols.isEmpty();
  }

  /** This tile of a factor, in terms of the factor's stored rows and columns. */
  public Tile storedIn(Operand operand) {
    return operand.transposed() ? new Tile(/* rows= */ cols, /* cols= */ rows) : this;
  }

  /** Without the rows and columns of zeros. */
  public Tile withoutPadding() {
    Tile places = placesOfUnpadded();
    return new Tile(rows.select(places.rows), cols.select(places.cols));
  }

  /** Where in this tile the cells of {@link #withoutPadding} are. */
  public Tile placesOfUnpadded() {
    return new Tile(placesOfUnpadded(rows), placesOfUnpadded(cols));
  }

  /** The reverse: where in {@link #withoutPadding} this tile's cells are. */
  Tile amongUnpadded() {
    return new Tile(amongUnpadded(rows), amongUnpadded(cols));
  }

  private static Indices placesOfUnpadded(Indices padded) {
    var places = new Indices.Builder();
    for (int run = 0; run < padded.runs(); run++) {
      places.addRun(padded.offset(run), padded.first(run) == Indices.NONE ? 0 : padded.length(run));
    }
    return places.build();
  }

  private static Indices amongUnpadded(Indices padded) {
    var places = new Indices.Builder();
    long seen = 0;
    for (int run = 0; run < padded.runs(); run++) {
      boolean isPadding = padded.first(run) == Indices.NONE;
      places.addRun(isPadding ? Indices.NONE : seen, padded.length(run));
      seen += isPadding ? 0 : padded.length(run);
    }
    return places.build();
  }

  public static Tile all(View view) {
    return new Tile(Indices.range(0, view.rows()), Indices.range(0, view.cols()));
  }

  public View viewIn(Buffer buffer) {
    return buffer.view(0, rows.size(), cols.size());
  }
}
