package dev.gemmgrid.plan;

import dev.gemmgrid.scalar.Tally;
import java.io.Serializable;

/**
 * How cells are added up, into tallies of doubles. Each rank tallies only its own rows, so the
 * tallies of columns come in parts, one below the other, which a later step merges.
 */
public record Reduction(Tally tally, boolean eachRow) implements Serializable {
  String describe() {
    return tally + " of each " + (eachRow ? "row" : "column");
  }
}
