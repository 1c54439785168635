package dev.gemmgrid.program;

import dev.gemmgrid.program.Buffer.View;
import java.util.List;
import java.util.stream.Stream;

/**
 * What one rank does.
 *
 * @param steps in an order that gives the right result when they run one at a time
 * @param groups this rank's subgroups, which all ranks must list with the same shapes and order
 */
public record Program(List<Step> steps, List<Group> groups, Hints hints) {
  public Program(List<Step> steps, List<Group> groups) {
    this(steps, groups, Hints.NONE);
  }

  public Program with(Hints newHints) {
    return new Program(steps, groups, newHints);
  }

  /** An operation, and the numbers of the steps on other lanes that must end before it begins. */
  public record Step(Op op, List<Integer> waits) {}

  public List<Buffer> buffers() {
    return ops()
        .flatMap(op -> Stream.concat(op.reads().stream(), op.writes().stream()))
        .map(View::buffer)
        .distinct()
        .toList();
  }

  /** The device memory that must be allocated for it. */
  public long bytes() {
    return buffers().stream().filter(b -> b.retained() == null).mapToLong(Buffer::bytes).sum()
        + hints.emulation().deviceBytes();
  }

  public Stream<Op> ops() {
    return steps.stream().map(Step::op);
  }

  public <T extends Op> Stream<T> ops(Class<T> kind) {
    return ops().filter(kind::isInstance).map(kind::cast);
  }
}
