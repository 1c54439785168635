package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.Activation;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Score;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/** Random inputs for tests of properties. */
final class Arbitrary {
  /** A longer search: {@code -Dgemmgrid.trials=100} runs a hundred times as many. */
  private static final int FACTOR = Integer.getInteger("gemmgrid.trials", 1);

  private Arbitrary() {}

  /** Each trial has a seed of its own, which a failure names. */
  static void forAll(int trials, Consumer<Random> property) {
    for (int seed = 0; seed < trials * FACTOR; seed++) {
      try {
        // Random's first numbers are alike for seeds that are close.
        property.accept(new Random(new SplittableRandom(seed).nextLong()));
      } catch (AssertionError | RuntimeException failure) {
        throw new AssertionError("With seed " + seed + ": " + failure.getMessage(), failure);
      }
    }
  }

  static <T> T oneOf(Random random, List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** From 1, with every order of magnitude as likely. */
  static long upTo(Random random, double most) {
    return (long) Math.pow(most + 1, random.nextDouble());
  }

  /** The same, but sometimes 0. */
  static long size(Random random, double most) {
    return random.nextInt(20) == 0 ? 0 : upTo(random, most);
  }

  static Grid grid(Random random, int ranks) {
    List<Integer> widths =
        IntStream.rangeClosed(1, ranks).filter(cols -> ranks % cols == 0).boxed().toList();
    int cols = oneOf(random, widths);
    return new Grid(ranks / cols, cols, random.nextBoolean());
  }

  static Precision precision(Random random) {
    return oneOf(random, List.of(Precision.values()));
  }

  /** A product, sometimes X'X, with any part of a formula and sometimes compressed sums. */
  static Operation operation(Random random, LongSupplier size) {
    Operation plain =
        Products.of(
            size.getAsLong(),
            size.getAsLong(),
            size.getAsLong(),
            random.nextBoolean(),
            random.nextBoolean(),
            precision(random));
    Operand a = plain.a();
    Operand b =
        random.nextInt(4) == 0 ? Operand.whole(a.matrix(), !a.transposed(), "b") : plain.b();
    long m = a.height();
    long n = b.width();
    Formula formula = Formula.IDENTITY;
    if (random.nextBoolean()) {
      formula =
          formula.withAddend(
              new Formula.Term(2, Operand.whole(Products.matrix(3, n, m), true, "c")));
    }
    if (random.nextBoolean()) {
      formula =
          formula.withBias(
              new Formula.Term(-1, Operand.whole(Products.matrix(4, 1, n), false, "bias")));
    }
    if (random.nextBoolean()) {
      formula =
          formula.then(
              Activation.GELU_BACKWARD, Operand.whole(Products.matrix(5, m, n), false, "z"));
    }
    var arithmetic =
        new Arithmetic(
            plain.precision(), null, null, random.nextInt(4) == 0 ? ElementType.BF16 : null);
    return new Operation(a, b, arithmetic, formula, Products.matrix(2, m, n), null);
  }

  static Operation search(Random random, LongSupplier size) {
    Operation product =
        Products.of(
            size.getAsLong(),
            size.getAsLong(),
            Math.max(1, size.getAsLong()), // The API refuses rows without columns.
            random.nextBoolean(),
            random.nextBoolean(),
            oneOf(random, List.of(Precision.FP32, Precision.FP64)));
    var ranking = new Ranking(oneOf(random, List.of(Score.values())), 0, (int) upTo(random, 100));
    return Products.ranked(product, ranking);
  }

  /** Even shares, everything on one rank, or each row anywhere. */
  static LongFunction<Holders> holders(Random random, int ranks) {
    return rows -> {
      int pattern = random.nextInt(3);
      var holders = new Holders.Builder();
      for (long row = 0; row < rows; row++) {
        holders.add(pattern == 1 ? ranks - 1 : random.nextInt(ranks), 1);
      }
      return pattern == 0 ? Holders.even(rows, ranks) : holders.build();
    };
  }
}
