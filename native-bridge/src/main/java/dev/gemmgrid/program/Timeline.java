package dev.gemmgrid.program;

import dev.gemmgrid.program.Buffer.View;
import java.io.Serializable;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** When each step of one rank's program ran, measured or simulated, in seconds from its start. */
public record Timeline(List<Span> spans) implements Serializable {
  /** The lanes that move data. */
  public static final Set<Lane> TRANSFERS = Set.of(Lane.UPLOAD, Lane.NETWORK, Lane.DOWNLOAD);

  /** A step: the kind of its operation, and the bytes that it wrote or sent away. */
  public record Span(Lane lane, String kind, long bytes, double begin, double end)
      implements Serializable {
    static Span of(Op op, double begin, double end) {
      List<View> views = op.writes().isEmpty() ? op.reads() : op.writes();
      long bytes =
          op instanceof Op.Communication sent
              ? sent.wireBytes()
              : views.stream().mapToLong(View::bytes).sum();
      return new Span(op.lane(), op.name(), bytes, begin, end);
    }
  }

  public double seconds() {
    return spans.stream().mapToDouble(Span::end).max().orElse(0);
  }

  public double busySeconds(Lane lane) {
    return spans.stream().filter(s -> s.lane == lane).mapToDouble(s -> s.end - s.begin).sum();
  }

  /**
   * Of the time in which a rank has any of some lanes busy, the share in which its math lane is
   * busy too. It is 1 if those lanes have nothing to do.
   */
  public static double hiddenShare(List<Timeline> ranks, Set<Lane> lanes) {
    Set<Lane> withMath = EnumSet.of(Lane.MATH);
    withMath.addAll(lanes);
    double busy = 0;
    double exposed = 0;
    for (Timeline rank : ranks) {
      busy += rank.secondsWithAny(lanes);
      exposed += rank.secondsWithAny(withMath) - rank.secondsWithAny(Set.of(Lane.MATH));
    }
    return busy == 0 ? 1 : Math.max(0, Math.min(1, 1 - exposed / busy));
  }

  private double secondsWithAny(Set<Lane> lanes) {
    double seconds = 0;
    double reached = Double.NEGATIVE_INFINITY;
    for (Span span :
        spans.stream()
            .filter(s -> lanes.contains(s.lane))
            .sorted(Comparator.comparingDouble(Span::begin))
            .toList()) {
      seconds += Math.max(0, span.end - Math.max(reached, span.begin));
      reached = Math.max(reached, span.end);
    }
    return seconds;
  }
}
