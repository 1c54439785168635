package dev.gemmgrid.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmgrid.format.common.Document;
import java.awt.Color;
import java.awt.Dimension;
import java.awt.Font;
import java.awt.Graphics2D;
import java.awt.font.FontRenderContext;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.util.List;
import java.util.function.ToDoubleFunction;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.apache.batik.svggen.SVGGeneratorContext;
import org.apache.batik.svggen.SVGGraphics2D;
import org.knowm.xchart.XYChart;
import org.knowm.xchart.style.Styler;
import org.knowm.xchart.style.markers.SeriesMarkers;

/** An SVG with a column for each collective: bus bandwidth above, time below, both by size. */
record Plot(String title, List<Sample> samples) implements Document.Content {
  private static final int WIDTH = 400;
  private static final int HEIGHT = 340;
  private static final int TOP = 40;

  static {
    // Otherwise a stale DISPLAY fails the drawing.
    System.getProperties().putIfAbsent("java.awt.headless", "true");
  }

  /** A server's Java may lack what lays out text. */
  static boolean hasFonts() {
    try {
      return !titleFont().getStringBounds("0", new FontRenderContext(null, false, false)).isEmpty();
    } catch (RuntimeException | LinkageError | InternalError missing) {
      return false;
    }
  }

  private static Font titleFont() {
    return new Font(Font.SANS_SERIF, Font.PLAIN, 16);
  }

  /** Distinct to the colour-blind too. */
  private static Color colour(NcclAlgorithm algorithm) {
    return new Color(
        switch (algorithm) {
          case DEFAULT -> 0x222222;
          case RING -> 0x0072b2;
          case TREE -> 0xe69f00;
          case NVLS -> 0xcc79a7;
        });
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    SVGGraphics2D svg;
    try {
      var context =
          SVGGeneratorContext.createDefault(
              DocumentBuilderFactory.newDefaultInstance().newDocumentBuilder().newDocument());
      context.setPrecision(1); // Labels are outlines, which are long.
      svg = new SVGGraphics2D(context, /* textAsShapes= */ false);
    } catch (ParserConfigurationException e) {
      throw new IOException(e);
    }
    var size = new Dimension(Collective.values().length * WIDTH, TOP + 2 * HEIGHT);
    svg.setSVGCanvasSize(size);
    svg.setBackground(Color.WHITE);
    svg.clearRect(0, 0, size.width, size.height);
    svg.setFont(titleFont());
    svg.drawString(title, 16, 26);
    int left = 0;
    for (Collective collective : Collective.values()) {
      XYChart speed = chart(collective, "bus bandwidth, GB/s", s -> s.busBandwidth() / 1e9);
      XYChart time = chart(collective, "time, ms", s -> s.seconds() * 1e3);
      time.getStyler().setYAxisLogarithmic(true);
      speed.paint((Graphics2D) svg.create(left, TOP, WIDTH, HEIGHT), WIDTH, HEIGHT);
      time.paint((Graphics2D) svg.create(left, TOP + HEIGHT, WIDTH, HEIGHT), WIDTH, HEIGHT);
      left += WIDTH;
    }
    svg.stream(new OutputStreamWriter(out, UTF_8), /* useCss= */ false);
  }

  private XYChart chart(Collective collective, String quantity, ToDoubleFunction<Sample> value) {
    var chart = new XYChart(WIDTH, HEIGHT);
    chart.setTitle(collective + ": " + quantity);
    chart.setXAxisTitle("bytes");
    chart.getStyler().setXAxisLogarithmic(true).setXAxisLogarithmicDecadeOnly(true);
    chart.getStyler().setChartBackgroundColor(Color.WHITE);
    chart.getStyler().setPlotGridVerticalLinesVisible(false);
    chart.getStyler().setLegendPosition(Styler.LegendPosition.InsideNW);
    for (NcclAlgorithm algorithm : NcclAlgorithm.values()) {
      List<Sample> curve = Sample.curve(samples, collective, algorithm);
      if (!curve.isEmpty()) {
        chart
            .addSeries(
                algorithm.toString(),
                curve.stream().mapToDouble(Sample::bytes).toArray(),
                curve.stream().mapToDouble(value).toArray())
            .setMarker(SeriesMarkers.NONE)
            .setLineColor(colour(algorithm))
            // The default is one of the others, and would vanish under it at the same width.
            .setLineWidth(algorithm == NcclAlgorithm.DEFAULT ? 3.5f : 1.5f);
      }
    }
    return chart;
  }
}
