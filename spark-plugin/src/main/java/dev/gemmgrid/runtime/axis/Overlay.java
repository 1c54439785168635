package dev.gemmgrid.runtime.axis;

import dev.gemmgrid.program.Indices;
import java.util.List;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * An axis of a result and, for each of its stored rows or columns, those of one or two operands
 * behind it, or {@link Indices#NONE} for zeros.
 */
public record Overlay(Axis axis, Indices left, Indices right) {
  /** An operand's own axis. */
  public static Overlay of(Axis axis) {
    return new Overlay(axis, Indices.range(0, axis.labels().size()), Indices.EMPTY);
  }

  /** Two axes, cell on cell: the left one, with any ids that only the right one has. */
  public static Overlay of(
      Axis left, Axis right, AxisMatcher.Names names, @Nullable Boolean allowUnmatched) {
    Alignment both = AxisMatcher.match(left, right, names, allowUnmatched);
    long size = left.labels().size();
    if (both.size() == size) {
      return new Overlay(
          left, Indices.range(0, size), both.right().select(both.left().positionsAscending()));
    }
    var picks = new Indices.Builder();
    for (int run = 0; run < both.left().runs(); run++) {
      long from = both.left().offset(run);
      long to = from + both.left().length(run);
      picks.addAll(
          both.left().first(run) != Indices.NONE
              ? both.left().slice(from, to)
              : Indices.range(size, size + right.labels().size())
                  .select(both.right().slice(from, to)));
    }
    DataType a = left.labels().type();
    DataType type =
        size == 0
            ? right.labels().type()
            : Ids.isWhole(a) && !a.equals(right.labels().type()) ? DataTypes.LongType : a;
    Ids rightIds =
        Ids.isWhole(type) && right.kind() == Axis.Kind.NAMES
            ? Ids.counting(right.size())
            : right.labels().collect();
    Ids ids = Ids.concat(type, List.of(left.labels().collect(), rightIds)).select(picks.build());
    Axis union = new Axis(ids, left.kind(), left.extent() != null ? left.extent() : right.extent());
    return new Overlay(union, both.left(), both.right()).inOrder();
  }

  /** In the order in which users see it. */
  public Overlay inOrder() {
    return select(axis.present());
  }

  /** With the positions that are not stored, for a result that is not zero there. */
  public Overlay withoutGaps() {
    return axis.hasGaps() ? select(axis.all()) : this;
  }

  private Overlay select(Axis.Listing listing) {
    return new Overlay(
        new Axis(listing.ids(), axis.kind(), axis.extent()),
        left.select(listing.stored()),
        right.isEmpty() ? right : right.select(listing.stored()));
  }
}
