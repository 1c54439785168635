package dev.gemmgrid.expr.axis;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Indices;
import java.util.Comparator;

/** The rules that ids must meet, and their errors. An owner is like "the left operand's rows". */
final class IdChecks {
  private IdChecks() {}

  static void requireDistinct(Ids ascending, String owner) {
    long repeats = ascending.size() - ascending.withoutRepeats().size();
    if (repeats > 0) {
      Comparator<Object> ordering = Ids.ordering(ascending.type());
      long at = 1;
      while (ordering.compare(ascending.get(at - 1), ascending.get(at)) != 0) {
        at++;
      }
      throw duplicates(owner, repeats, Ids.show(ascending.get(at), ascending.type()));
    }
  }

  static GemmGridException duplicates(String owner, long repeats, String example) {
    return new GemmGridException(
        "There %s among %s, such as id %s. Drop or add up the duplicates first."
            .formatted(
                repeats == 1 ? "is 1 duplicate id" : "are " + repeats + " duplicate ids",
                owner,
                example));
  }

  /** Requires ascending whole numbers to be positions below {@code extent}, for a given reason. */
  static void requireBelow(Ids ascending, long extent, String owner, String reason) {
    Indices numbers = ascending.numbers();
    if (numbers.isEmpty()) {
      return;
    }
    long lowest = numbers.get(0);
    long highest = numbers.get(numbers.size() - 1);
    if (lowest < 0 || highest >= extent) {
      throw new GemmGridException(
          "Id %d of %s is out of range: %s, so ids must be from 0 to %d.%s"
              .formatted(
                  lowest < 0 ? lowest : highest,
                  owner,
                  reason,
                  extent - 1,
                  lowest >= 1 && highest == extent
                      ? " The ids look 1-based: subtract 1 from them."
                      : ""));
    }
  }

  static GemmGridException uncovered(String owner, long ids, String other, long positions) {
    return new GemmGridException(
        "The ids of %s cover only %d of the %d positions of %s. If the others stand for zeros, call withShape or set unmatched=zero."
            .formatted(owner, ids, positions, other));
  }

  static GemmGridException orderOrValue(String owner, String other) {
    return new GemmGridException(
        "The whole-number ids of %s came in an order of their own, so they could meet the positions of %s by order or by value. Call withShape to take them as indices, or give both sides ids."
            .formatted(owner, other));
  }

  static GemmGridException unmatched(String owner, String other, long count, String example) {
    return new GemmGridException(
        "%d unmatched %s of %s, such as id %s, %s not among %s. Set unmatched=zero to treat what is missing as zeros."
            .formatted(
                count,
                count == 1 ? "id" : "ids",
                owner,
                example,
                count == 1 ? "is" : "are",
                other));
  }
}
