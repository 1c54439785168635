package dev.gemmgrid.expr.axis;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Indices;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;

/**
 * Two axes as they read to one another. Names count in their order against what has none, and
 * otherwise go by value.
 */
record Readings(Axis left, Axis right) {
  private static final Pattern WHOLE_NUMBER = Pattern.compile("0|-?[1-9]\\d{0,17}");

  static Readings of(Axis left, Axis right, AxisNames names) {
    return new Readings(
        read(left, names.left(), right, names.right()),
        read(right, names.right(), left, names.left()));
  }

  private static Axis read(Axis axis, String owner, Axis partner, String other) {
    if (axis.kind() != Axis.Kind.NAMES || !Ids.isWhole(partner.labels().type())) {
      return axis;
    } else if (Ids.isWhole(axis.labels().type())) {
      boolean fits = partner.kind() == Axis.Kind.POSITIONS && partner.size() == axis.size();
      return fits ? axis.counted() : axis;
    } else if (partner.extent() != null) {
      return axis.counted();
    } else if (!(axis.labels().type() instanceof StringType)) {
      return axis;
    } else if (partner.size() > 0 && spellsNumbers(axis)) {
      return asNumbers(axis, owner, partner, other);
    }
    return partner.kind() == Axis.Kind.NAMES ? axis : axis.counted();
  }

  /** As the header of a text file does, and the columns that a pivot makes. */
  private static boolean spellsNumbers(Axis names) {
    return texts(names).allMatch(WHOLE_NUMBER.asMatchPredicate());
  }

  /** By value, unless the partner's ids could just as well be indices into the names. */
  private static Axis asNumbers(Axis names, String owner, Axis partner, String other) {
    Indices numbers = Indices.of(texts(names).mapToLong(Long::parseLong).toArray());
    var read =
        new Axis(
            Ids.whole(DataTypes.LongType, numbers),
            names.kind(),
            null,
            names.order(),
            names.caveat());
    Indices ids = partner.labels().collect().distinct().numbers();
    if (read.isLabelled() && ids.get(0) >= 0 && ids.get(ids.size() - 1) < names.size()) {
      throw new GemmGridException(
          "The names of %s are whole numbers, so the ids of %s could mean those numbers or count the names from 0. Cast the ids to text to match by value, or call withShape on their matrix to count."
              .formatted(owner, other));
    }
    return read;
  }

  private static Stream<String> texts(Axis names) {
    return Stream.of(names.labels().collect().toArray()).map(String::valueOf);
  }
}
