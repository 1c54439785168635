package dev.gemmgrid.expr.axis;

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
}
