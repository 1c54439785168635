package dev.gemmgrid.op.reduce;

import dev.gemmgrid.plan.JobMatrix;
import dev.gemmgrid.plan.Operand;
import dev.gemmgrid.plan.Operation;
import dev.gemmgrid.plan.Precision;
import dev.gemmgrid.scalar.Tally;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Merges the ranks' tallies of columns, on the first rank. */
public record TallyMerge(Operand parts, Tally tally, JobMatrix result) implements Operation {
  @Override
  public Stream<Operand> operands() {
    return Stream.of(parts);
  }

  @Override
  public List<JobMatrix> results() {
    return List.of(result);
  }

  @Override
  public Precision precision() {
    return Precision.FP64;
  }

  @Override
  public Map<String, Operand> roles() {
    return Map.of("parts", parts);
  }

  @Override
  public String describe() {
    return "merge the ranks' %s of each of %d columns".formatted(tally, result.cols());
  }
}
