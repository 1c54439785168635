package dev.gemmgrid.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmgrid.io.Document;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.commons.text.StringEscapeUtils;

/** An SVG with a column for each collective: bus bandwidth above, time below, both by size. */
final class Plot implements Document.Content {
  private static final int LEFT = 80;
  private static final int TOP = 100;
  private static final int WIDTH = 240;
  private static final int HEIGHT = 200;
  private static final int GAP = 50;

  /** Distinct to the colour-blind too. */
  private static final Map<NcclAlgorithm, String> COLOURS =
      Map.of(
          NcclAlgorithm.DEFAULT, "#222222",
          NcclAlgorithm.RING, "#0072b2",
          NcclAlgorithm.TREE, "#e69f00",
          NcclAlgorithm.NVLS, "#cc79a7");

  private static final List<String> SIZE_LABELS =
      List.of("1 B", "1 KiB", "1 MiB", "1 GiB", "1 TiB");

  /** A vertical axis, whose share takes a value to between 0 and 1. */
  private record Axis(
      String name, ToDoubleFunction<Sample> value, List<Double> ticks, DoubleUnaryOperator share) {}

  private final String title;
  private final List<Sample> samples;
  private final double largestBytes;

  Plot(String title, List<Sample> samples) {
    this.title = title;
    this.samples = samples;
    this.largestBytes = samples.stream().mapToDouble(Sample::bytes).max().orElseThrow();
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    List<Collective> collectives = List.of(Collective.values());
    List<Axis> axes = List.of(bandwidthAxis(), timeAxis());
    var svg = new StringBuilder();
    svg.append(
        String.format(
            Locale.ROOT,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='12'>%n<rect width='100%%' height='100%%' fill='white'/>%n",
            LEFT + collectives.size() * (WIDTH + GAP),
            TOP + axes.size() * (HEIGHT + GAP)));
    svg.append(text(LEFT, 28, "font-size='16'", title));
    int legend = LEFT;
    for (NcclAlgorithm algorithm :
        samples.stream().map(Sample::algorithm).distinct().sorted().toList()) {
      svg.append(line(point(legend, 48) + " " + point(legend + 24, 48), colour(algorithm), 2));
      svg.append(text(legend + 30, 52, "", algorithm.toString()));
      legend += 100;
    }
    for (int row = 0; row < axes.size(); row++) {
      for (int column = 0; column < collectives.size(); column++) {
        svg.append(
            "<g transform='translate("
                + point(LEFT + column * (WIDTH + GAP), TOP + row * (HEIGHT + GAP))
                + ")'>\n");
        panel(svg, collectives.get(column), axes.get(row));
        svg.append("</g>\n");
      }
    }
    out.write(svg.append("</svg>\n").toString().getBytes(UTF_8));
  }

  private void panel(StringBuilder svg, Collective collective, Axis axis) {
    svg.append(text(0, -12, "font-weight='bold'", collective + ": " + axis.name));
    for (double tick : axis.ticks) {
      double y = y(axis, tick);
      svg.append(line(point(0, y) + " " + point(WIDTH, y), "#dddddd", 1));
      String label =
          BigDecimal.valueOf(tick).round(new MathContext(2)).stripTrailingZeros().toPlainString();
      svg.append(text(-5, y + 4, "text-anchor='end'", label));
    }
    for (int power = 0;
        power < SIZE_LABELS.size() && Math.pow(1024, power) <= largestBytes;
        power++) {
      double x = x(Math.pow(1024, power));
      svg.append(line(point(x, 0) + " " + point(x, HEIGHT), "#dddddd", 1));
      svg.append(text(x, HEIGHT + 16, "text-anchor='middle'", SIZE_LABELS.get(power)));
    }
    for (NcclAlgorithm algorithm : NcclAlgorithm.values()) {
      String points =
          Findings.curve(samples, collective, algorithm).stream()
              .map(s -> point(x((double) s.bytes()), y(axis, axis.value.applyAsDouble(s))))
              .collect(Collectors.joining(" "));
      if (!points.isEmpty()) {
        // The default is one of the others, and would vanish under it at the same width.
        svg.append(line(points, colour(algorithm), algorithm == NcclAlgorithm.DEFAULT ? 3.5 : 1.5));
      }
    }
  }

  private Axis bandwidthAxis() {
    ToDoubleFunction<Sample> value = sample -> sample.busBandwidth() / 1e9;
    double highest = samples.stream().mapToDouble(value).max().orElseThrow();
    double decade = Math.pow(10, Math.floor(Math.log10(highest)));
    double step =
        DoubleStream.of(0.2, 0.5, 1, 2)
            .map(m -> m * decade)
            .filter(s -> 6 * s >= highest)
            .findFirst()
            .orElseThrow();
    int steps = (int) Math.ceil(highest / step);
    List<Double> ticks = IntStream.rangeClosed(0, steps).mapToObj(tick -> tick * step).toList();
    return new Axis("bus bandwidth, GB/s", value, ticks, speed -> speed / (steps * step));
  }

  private Axis timeAxis() {
    ToDoubleFunction<Sample> value = sample -> sample.seconds() * 1e3;
    DoubleSummaryStatistics times = samples.stream().mapToDouble(value).summaryStatistics();
    int low = (int) Math.floor(Math.log10(times.getMin()));
    int high = 1 + (int) Math.floor(Math.log10(times.getMax()));
    List<Double> ticks =
        IntStream.rangeClosed(low, high).mapToObj(power -> Math.pow(10, power)).toList();
    return new Axis("time, ms", value, ticks, time -> (Math.log10(time) - low) / (high - low));
  }

  private double x(double bytes) {
    return WIDTH * Math.log(bytes) / Math.log(largestBytes);
  }

  private static double y(Axis axis, double value) {
    return HEIGHT * (1 - axis.share.applyAsDouble(value));
  }

  private static String colour(NcclAlgorithm algorithm) {
    return Objects.requireNonNull(COLOURS.get(algorithm));
  }

  private static String point(double x, double y) {
    return String.format(Locale.ROOT, "%.1f,%.1f", x, y);
  }

  private static String line(String points, String colour, double width) {
    return "<polyline points='%s' fill='none' stroke='%s' stroke-width='%s'/>%n"
        .formatted(points, colour, width);
  }

  private static String text(double x, double y, String style, String text) {
    return String.format(
        Locale.ROOT,
        "<text x='%.1f' y='%.1f' %s>%s</text>%n",
        x,
        y,
        style,
        StringEscapeUtils.escapeXml10(text));
  }
}
