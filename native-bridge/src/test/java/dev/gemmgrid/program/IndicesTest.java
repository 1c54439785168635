package dev.gemmgrid.program;

import static dev.gemmgrid.program.Indices.NONE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.Arrays;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class IndicesTest {
  @Test
  void behavesLikeAPlainList() {
    var random = new Random(1);
    for (int trial = 0; trial < 500; trial++) {
      long[] plain = randomValues(random, 50);
      Indices indices = Indices.of(plain);
      assertHolds(plain, indices);

      int from = random.nextInt(plain.length + 3);
      int to = from + random.nextInt(plain.length + 3);
      assertHolds(
          Arrays.stream(plain).skip(from).limit(to - from).toArray(), indices.slice(from, to));

      long[] positions = randomValues(random, plain.length);
      assertHolds(
          Arrays.stream(positions).map(at -> at == NONE ? NONE : plain[(int) at]).toArray(),
          indices.select(Indices.of(positions)));

      assertHolds(
          Arrays.stream(plain).sorted().toArray(), indices.select(indices.positionsAscending()));

      LongStream padding = LongStream.generate(() -> NONE).limit(Math.max(0, to - plain.length));
      assertHolds(LongStream.concat(Arrays.stream(plain), padding).toArray(), indices.padTo(to));
    }
  }

  @Test
  void holdsAHugeRangeAsOneRun() {
    Indices huge = new Indices.Builder().addRun(5, 1L << 40).addRun(5 + (1L << 40), 3).build();
    assertEquals(1, huge.runs());
    assertEquals(Indices.range(5 + (1L << 39), 8 + (1L << 40)), huge.slice(1L << 39, 1L << 50));
  }

  @Test
  void refusesPositionsOutsideTheList() {
    Indices three = Indices.range(0, 3);
    assertThrows(IndexOutOfBoundsException.class, () -> three.get(3));
    assertThrows(IndexOutOfBoundsException.class, () -> three.select(Indices.range(2, 4)));
  }

  private static void assertHolds(long[] expected, Indices actual) {
    assertArrayEquals(expected, actual.toArray());
    assertArrayEquals(expected, LongStream.range(0, actual.size()).map(actual::get).toArray());
    assertEquals(Indices.of(expected), actual);
    assertEquals(Indices.of(expected).hashCode(), actual.hashCode());
  }

  /** Runs of values under {@code bound}, with runs of NONE among them. */
  private static long[] randomValues(Random random, int bound) {
    LongStream.Builder values = LongStream.builder();
    for (int run = random.nextInt(8); run > 0; run--) {
      boolean none = bound == 0 || random.nextInt(4) == 0;
      long first = random.nextInt(Math.max(1, bound));
      long end = first + 1 + random.nextInt(5);
      LongStream.range(first, none ? end : Math.min(end, bound))
          .forEach(value -> values.add(none ? NONE : value));
    }
    return values.build().toArray();
  }
}
