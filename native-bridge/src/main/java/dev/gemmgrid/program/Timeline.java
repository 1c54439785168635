package dev.gemmgrid.program;

import java.io.Serializable;
import java.util.List;

/** When each step of one rank's program ran, measured or simulated, in seconds from its start. */
public record Timeline(List<Span> spans) implements Serializable {
  /** A step: the kind of its operation, and the bytes that it wrote or sent away. */
  public record Span(Lane lane, String kind, long bytes, double begin, double end)
      implements Serializable {
    static Span of(Op op, double begin, double end) {
      List<View> views = op.writes().isEmpty() ? op.reads() : op.writes();
      long bytes =
          op instanceof Op.Communication sent
              ? sent.wireBytes()
              : views.stream().mapToLong(View::bytes).sum();
      return new Span(op.lane(), op.getClass().getSimpleName(), bytes, begin, end);
    }
  }

  public double seconds() {
    return spans.stream().mapToDouble(Span::end).max().orElse(0);
  }

  public double busySeconds(Lane lane) {
    return spans.stream().filter(s -> s.lane == lane).mapToDouble(s -> s.end - s.begin).sum();
  }
}
