package dev.gemmgrid.expr.axis;

import dev.gemmgrid.GemmGridException;
import java.util.Objects;

/** Which matches a caveat forbids. */
final class CaveatCheck {
  private CaveatCheck() {}

  /** Refuses a match that depends on what is not known about the axis that has this caveat. */
  static void allow(Caveat caveat, Axis own, String owner, Axis partner, String other) {
    Caveat theirs = partner.caveat();
    if (caveat.equals(theirs) || !matters(caveat.cause(), own, partner) || caveat.key() == null) {
      return;
    } else if (theirs != null && Objects.equals(caveat.key(), theirs.key())) {
      return;
    }
    throw switch (caveat.cause()) {
      case UNFIXED_ORDER ->
          new GemmGridException(
              "Spark does not fix the order of %s, which have no ids of their own, so they cannot be matched with %s. Give both sides an id column that is part of the data, or checkpoint the DataFrame first."
                  .formatted(owner, other));
      case DROPPED_NUMBERS, DROPPED_IDS ->
          new GemmGridException(
              "The ids of %s were left behind by a file or a table that cannot hold them, so they cannot be matched with %s. Pass the matrix as Parquet or as entries, or call withShape on it to count by position."
                  .formatted(owner, other));
      case DROPPED_ORDER -> IdChecks.orderOrValue(owner, other);
    };
  }

  private static boolean matters(Caveat.Cause cause, Axis own, Axis partner) {
    Caveat theirs = partner.caveat();
    boolean alsoDropped = theirs != null && hasDroppedIds(theirs.cause());
    boolean hasIds = partner.extent() == null;
    return switch (cause) {
      case UNFIXED_ORDER -> own.size() > 1;
      case DROPPED_NUMBERS -> alsoDropped || (hasIds && Ids.isWhole(partner.labels().type()));
      case DROPPED_IDS -> alsoDropped || hasIds;
      case DROPPED_ORDER -> partner.kind() == Axis.Kind.POSITIONS;
    };
  }

  private static boolean hasDroppedIds(Caveat.Cause cause) {
    return cause == Caveat.Cause.DROPPED_NUMBERS || cause == Caveat.Cause.DROPPED_IDS;
  }
}
