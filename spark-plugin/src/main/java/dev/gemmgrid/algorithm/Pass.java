package dev.gemmgrid.algorithm;

/** One pass over m by n cells, without a product. */
public record Pass(long m, long n, Finish finish) implements Operation {
  @Override
  public Stream<Operand> operands() {
    return finish.formula().operands();
  }

  @Override
  public List<Matrix> results() {
    return finish.results();
  }

  @Override
  public Precision precision() {
    return Precision.of(finish.formula().outputType(0));
  }

  @Override
  public String describe() {
    return "compute %s on %s in %s".formatted(finish.describe(finish.formula()::nameOf), Sizes.shape(m, n), precision());
  }
}
