package dev.gemmgrid.runtime.rank;

import dev.gemmgrid.algorithm.Holders;
import dev.gemmgrid.algorithm.Plan;
import dev.gemmgrid.algorithm.Product;
import dev.gemmgrid.program.ElementType;
import java.io.Serializable;
import java.time.Duration;

/**
 * A planned product.
 *
 * @param precision the type of the arithmetic
 * @param timeout how long a rank may make no progress
 * @param slabLimit the most bytes in a slab of the result
 */
public record Job(
    Factor a,
    Factor b,
    Plan plan,
    ElementType precision,
    ElementType resultType,
    boolean shareGpu,
    Duration timeout,
    long slabLimit)
    implements Serializable {

  long m() {
    return (a.transposed() ? a.cols() : a.rows()).size();
  }

  int n() {
    return Math.toIntExact((b.transposed() ? b.rows() : b.cols()).size());
  }

  Product product(Holders ofA, Holders ofB) {
    return new Product(
        m(),
        n(),
        (a.transposed() ? a.rows() : a.cols()).size(),
        precision,
        new Product.Operand(0, a.transposed(), ofA),
        new Product.Operand(1, b.transposed(), ofB));
  }
}
