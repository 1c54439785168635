package dev.gemmgrid.program;

import java.io.Serializable;
import java.util.List;

/** When each step of one rank's program ran, measured or simulated, in seconds from its start. */
public record Timeline(List<Span> spans) implements Serializable {
  public record Span(Lane lane, double begin, double end) implements Serializable {}

  public double seconds() {
    return spans.stream().mapToDouble(Span::end).max().orElse(0);
  }

  public double busySeconds(Lane lane) {
    return spans.stream().filter(s -> s.lane == lane).mapToDouble(s -> s.end - s.begin).sum();
  }
}
