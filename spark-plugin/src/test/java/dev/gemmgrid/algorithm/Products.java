package dev.gemmgrid.algorithm;

import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Program;
import dev.gemmgrid.program.Speeds;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.IntStream;

/** Products and machines to plan for. */
final class Products {
  static final Choices FREE = new Choices(null, null, null, null, null, 2);

  private Products() {}

  static Product of(
      long m,
      long n,
      long k,
      boolean transposeA,
      boolean transposeB,
      LongFunction<Holders> holders) {
    return new Product(
        m,
        n,
        k,
        ElementType.FP64,
        new Product.Operand(0, transposeA, holders.apply(transposeA ? k : m)),
        new Product.Operand(1, transposeB, holders.apply(transposeB ? n : k)));
  }

  static Product even(long m, long n, long k, boolean transposeA, int ranks) {
    return of(m, n, k, transposeA, false, rows -> Holders.even(rows, ranks));
  }

  static Machine gpus(int ranks, double memoryBytes) {
    return new Machine(ranks, ranks, memoryBytes, Speeds.gpu(ranks <= 8), null);
  }

  static Choices forced(Algorithm algorithm, int lookahead) {
    return new Choices(algorithm, null, null, null, null, lookahead);
  }

  static List<Program> programs(Plan plan, Product product) {
    return IntStream.range(0, plan.ranks()).mapToObj(rank -> plan.program(product, rank)).toList();
  }
}
