package dev.gemmgrid.expr.axis;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Indices;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.LongStream;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

class AxisMatcherTest {
  private static final long NONE = Indices.NONE;

  @Test
  void everyIdOfEitherSideIsOneTermWithItsPartnerOrWithZeros() {
    var random = new Random(11);
    for (int trial = 0; trial < 500; trial++) {
      long[] left = someIds(random);
      long[] right = someIds(random);
      Alignment alignment =
          trial % 2 == 0
              ? match(ids(left), ids(right), true)
              : match(texts(left), texts(right), true);
      Set<Long> terms = new HashSet<>();
      for (long term = 0; term < alignment.size(); term++) {
        long a = alignment.left().get(term);
        long b = alignment.right().get(term);
        if (a != NONE && b != NONE) {
          assertEquals(left[(int) a], right[(int) b]);
        }
        terms.add(a != NONE ? left[(int) a] : right[(int) b]);
      }
      long union = LongStream.concat(LongStream.of(left), LongStream.of(right)).distinct().count();
      assertEquals(union, terms.size());
      assertEquals(union, alignment.size());
      assertEquals(
          left.length, LongStream.of(alignment.left().toArray()).filter(a -> a != NONE).count());
      assertEquals(
          right.length, LongStream.of(alignment.right().toArray()).filter(b -> b != NONE).count());
    }
  }

  @Test
  void againstPositionsAMissingIdIsZerosOnlyIfThatIsAllowed() {
    assertEquals(
        "The ids of the right operand's rows cover only 2 of the 4 positions of the left operand's columns. If the others stand for zeros, call withShape or set unmatched=zero.",
        refusal(Axis.positions(4), ids(3, 0)));
    assertEquals(
        new Alignment(Indices.range(0, 4), Indices.of(1, NONE, NONE, 0)),
        match(Axis.positions(4), ids(3, 0), true));
  }

  @Test
  void namesCountInTheirOrderAgainstNumbersAndByValueAgainstNames() {
    Axis names = Axis.names(List.of("z", "a"));
    assertEquals(new Alignment(Indices.of(0, 1), Indices.of(1, 0)), match(names, ids(1, 0), null));
    assertEquals(
        new Alignment(Indices.of(1, 0), Indices.of(0, 1)),
        match(names, Axis.names(List.of("a", "z")), null));
  }

  @Test
  void anAxisMeetsItselfWhateverItsIds() {
    Axis repeated = ids(5, 5, 2);
    assertEquals(Alignment.identity(3), match(repeated, repeated, null));
  }

  @Test
  void errorsGiveACountAndAnExample() {
    assertEquals(
        "There are 2 duplicate ids among the right operand's rows, such as id 1. Drop or add up the duplicates first.",
        refusal(Axis.positions(3), ids(0, 1, 2, 1, 2)));
    assertEquals(
        "2 unmatched ids of the left operand's columns, such as id 4, are not among the right operand's rows. Set unmatched=zero to treat what is missing as zeros.",
        refusal(ids(9, 4, 1), ids(1)));
    assertEquals(
        "Id 3 of the right operand's rows is out of range: the left operand's columns are 3 positions, so ids must be from 0 to 2. The ids look 1-based: subtract 1 from them.",
        refusal(Axis.positions(3), ids(1, 2, 3)));
    assertEquals(
        "The left operand has 3 columns, but the right operand has 4 rows.",
        refusal(Axis.positions(3), Axis.positions(4)));
    assertEquals(
        "The left operand's columns have positions, but the right operand's rows have ids of type string. Only whole-number ids match positions: give both sides ids, or neither.",
        refusal(Axis.positions(1), texts(0)));
  }

  private static Alignment match(Axis left, Axis right, Boolean allowUnmatched) {
    return AxisMatcher.match(left, right, AxisNames.SUMMED, allowUnmatched);
  }

  private static String refusal(Axis left, Axis right) {
    return assertThrows(GemmGridException.class, () -> match(left, right, null)).getMessage();
  }

  /** Distinct, often in runs, and with the ends of the range of longs. */
  private static long[] someIds(Random random) {
    List<Long> ids = new ArrayList<>();
    LongStream.concat(
            LongStream.range(-5, 15),
            LongStream.of(Long.MAX_VALUE, Long.MIN_VALUE, Long.MIN_VALUE + 1))
        .filter(id -> random.nextInt(4) > 0)
        .forEach(ids::add);
    if (random.nextBoolean()) {
      Collections.shuffle(ids, random);
    }
    return ids.stream().mapToLong(Long::longValue).toArray();
  }

  private static Axis ids(long... ids) {
    return Axis.of(Ids.whole(DataTypes.LongType, Indices.of(ids)), Axis.Kind.IDS);
  }

  private static Axis texts(long... ids) {
    return Axis.of(Ids.names(LongStream.of(ids).mapToObj(Long::toString).toList()), Axis.Kind.IDS);
  }
}
