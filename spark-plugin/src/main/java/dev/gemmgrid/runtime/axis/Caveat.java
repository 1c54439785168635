package dev.gemmgrid.runtime.axis;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Indices;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Why an axis cannot be trusted to meet just any other. Axes with equal caveats may meet. */
public final class Caveat {
  /** What is not known about the axis. */
  public enum Cause {
    /** It counts the rows of a query in an order that Spark does not fix. */
    UNFIXED_ORDER,
    /** Its positions stand for whole-number ids that were left behind. */
    DROPPED_NUMBERS,
    /** Its positions stand for other ids that were left behind. */
    DROPPED_IDS,
    /** Its ids had an order of their own, in which they met positions. */
    DROPPED_ORDER
  }

  private final Cause cause;
  private final Supplier<Optional<String>> finder;
  private boolean isSettled;
  private @Nullable String key;

  /**
   * A caveat that may turn out not to hold. Finding out can take a job, so it waits for a match.
   *
   * @param finder gives the same key for axes that are alike, and none if all is well
   */
  public Caveat(Cause cause, Supplier<Optional<String>> finder) {
    this.cause = cause;
    this.finder = finder;
  }

  public static Caveat of(Cause cause, String key) {
    return new Caveat(cause, () -> Optional.of(key));
  }

  /** That of some positions of an axis. Only the same part of an axis that is alike has its key. */
  static @Nullable Caveat ofPart(@Nullable Caveat whole, Indices positions) {
    return whole == null
        ? null
        : new Caveat(
            whole.cause,
            () ->
                Optional.ofNullable(whole.key())
                    .map(key -> key + "-" + Integer.toHexString(positions.hashCode())));
  }

  /** That of an axis that is made of two. */
  static @Nullable Caveat ofBoth(@Nullable Caveat first, @Nullable Caveat second) {
    List<Caveat> both =
        Stream.of(first, second)
            .filter(each -> each != null && each.cause == Cause.UNFIXED_ORDER)
            .toList();
    return both.isEmpty()
        ? null
        : new Caveat(
            Cause.UNFIXED_ORDER,
            () ->
                both.stream()
                    .map(Caveat::key)
                    .filter(Objects::nonNull)
                    .reduce((a, b) -> a + "+" + b));
  }

  Cause cause() {
    return cause;
  }

  /** Null if the caveat does not hold. */
  synchronized @Nullable String key() {
    if (!isSettled) {
      key = finder.get().orElse(null);
      isSettled = true;
    }
    return key;
  }

  /** Refuses a match that depends on what is not known about the axis that has this caveat. */
  void allow(Axis own, String owner, Axis partner, String other) {
    Caveat theirs = partner.caveat();
    if (theirs == this || !matters(own, partner) || key() == null) {
      return;
    } else if (theirs != null && key().equals(theirs.key())) {
      return;
    }
    throw switch (cause) {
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

  private boolean matters(Axis own, Axis partner) {
    Caveat theirs = partner.caveat();
    boolean alsoDropped = theirs != null && theirs.hasDroppedIds();
    boolean hasIds = partner.extent() == null;
    return switch (cause) {
      case UNFIXED_ORDER -> own.size() > 1;
      case DROPPED_NUMBERS -> alsoDropped || (hasIds && Ids.isWhole(partner.labels().type()));
      case DROPPED_IDS -> alsoDropped || hasIds;
      case DROPPED_ORDER -> partner.kind() == Axis.Kind.POSITIONS;
    };
  }

  private boolean hasDroppedIds() {
    return cause == Cause.DROPPED_NUMBERS || cause == Cause.DROPPED_IDS;
  }
}
