package dev.gemmgrid.algorithm;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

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
  public Map<String, Operand> roles() {
    return finish.formula().roles("");
  }

  @Override
  public String describe() {
    return "compute %s on %s in %s"
        .formatted(finish.describe(finish.formula()::nameOf), Sizes.shape(m, n), precision());
  }
}
