package dev.gemmgrid.expr.axis;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.program.Indices;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.jspecify.annotations.Nullable;

/** Which of an axis's rows or columns a selection takes, and in which order. */
public interface Picks {
  /**
   * The new axis, and as the overlay's left what it takes of the stored one. {@code what} is "row"
   * or "column".
   */
  Overlay from(Axis axis, String what);

  /** The positions from {@code first} up to {@code end}, which must lie within the axis. */
  static Picks range(long first, long end) {
    return (axis, what) -> {
      if (first < 0 || end < first || end > axis.size()) {
        throw new GemmGridException(
            "A matrix of %d %ss has none from %d up to %d."
                .formatted(axis.size(), what, first, end));
      }
      return at(axis, Indices.range(first, end));
    };
  }

  /** As Python's slice: ends that are negative count back, and those beyond the axis stop at it. */
  static Picks slice(@Nullable Long start, @Nullable Long stop, long step) {
    if (step == 0) {
      throw new GemmGridException("A slice's step cannot be 0.");
    }
    return (axis, what) -> {
      long low = step > 0 ? 0 : -1;
      long high = low + axis.size();
      LongUnaryOperator clamp =
          end -> Math.max(low, Math.min(high, end < 0 ? end + axis.size() : end));
      long first = start == null ? (step > 0 ? low : high) : clamp.applyAsLong(start);
      long end = stop == null ? (step > 0 ? high : low) : clamp.applyAsLong(stop);
      long count = Math.max(0, Sizes.ceilDiv(end - first, step));
      return at(
          axis,
          step == 1
              ? Indices.range(first, first + count)
              : Indices.of(LongStream.range(0, count).map(n -> first + n * step).toArray()));
    };
  }

  /** These positions, of which negative ones count back from the end. */
  static Picks positions(long... positions) {
    long[] given = positions.clone();
    return (axis, what) -> {
      for (long position : given) {
        if (position < -axis.size() || position >= axis.size()) {
          throw new GemmGridException(
              "A matrix of %d %ss has no %s %d.".formatted(axis.size(), what, what, position));
        }
      }
      return at(
          axis,
          Indices.of(
              LongStream.of(given)
                  .map(position -> Math.floorMod(position, axis.size()))
                  .toArray()));
    };
  }

  /** Those with some ids, in the order of the list. */
  static Picks listed(List<?> ids) {
    Ids given = Ids.of(ids);
    return ids(() -> given);
  }

  /** Those whose ids are in a DataFrame's only column, each once, in ascending order. */
  static Picks inFrame(Dataset<Row> ids) {
    if (ids.columns().length != 1) {
      throw new GemmGridException(
          "The ids to select must be a DataFrame of one column, not of %d."
              .formatted(ids.columns().length));
    }
    return ids(() -> Ids.collect(ids.toDF("id").distinct().orderBy("id")));
  }

  /** Positions are their own ids. */
  private static Picks ids(Supplier<Ids> wanted) {
    return (axis, what) -> {
      Ids ids = wanted.get();
      Ids own = axis.all().ids();
      if (ids.size() > 0 && !Ids.areComparable(ids.type(), own.type())) {
        throw new GemmGridException(
            "The ids to select have type %s, but the matrix's %ss have ids of type %s."
                .formatted(ids.type().simpleString(), what, own.type().simpleString()));
      }
      var positions = new Indices.Builder();
      Indices ascending = own.ascending();
      Ids sorted = own.select(ascending);
      IdChecks.requireDistinct(sorted, "the matrix's " + what + "s");
      for (long number = 0; number < ids.size(); number++) {
        long found = sorted.find(ids.get(number));
        if (found < 0) {
          throw new GemmGridException(
              "The matrix has no %s with the id %s."
                  .formatted(what, Ids.show(ids.get(number), ids.type())));
        }
        positions.add(ascending.get(found));
      }
      return at(axis, positions.build());
    };
  }

  /** Positions count from 0 again, and ids are kept, in the order in which they are picked. */
  private static Overlay at(Axis axis, Indices positions) {
    if (positions.equals(Indices.range(0, axis.size()))) {
      return Overlay.of(axis);
    }
    Axis.Listing all = axis.all();
    Indices stored = all.stored().select(positions);
    Axis picked;
    if (axis.kind() == Axis.Kind.POSITIONS) {
      picked = Axis.positions(positions.size());
    } else {
      Axis.Kind kind = axis.kind() == Axis.Kind.INDICES ? Axis.Kind.NAMES : axis.kind();
      picked = Axis.of(all.ids().select(positions), kind).inStoredOrder();
    }
    return new Overlay(
        picked.withCaveat(Caveat.ofPart(axis.caveat(), positions)), stored, Indices.EMPTY);
  }
}
