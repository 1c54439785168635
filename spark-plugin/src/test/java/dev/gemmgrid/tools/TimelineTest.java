package dev.gemmgrid.tools;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.LocalSpark;
import dev.gemmgrid.ProductReport;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Timeline;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TimelineTest {
  @Test
  void transfersAtTheSameTimeCountOnce() {
    var rank =
        new Timeline(
            List.of(
                span(Lane.UPLOAD, 0, 4),
                span(Lane.NETWORK, 2, 6),
                span(Lane.MATH, 3, 9),
                span(Lane.DOWNLOAD, 8, 12)));
    var idle = new Timeline(List.of(span(Lane.MATH, 0, 1)));
    assertEquals(0.4, Timeline.hiddenShare(List.of(rank, idle), Timeline.TRANSFERS), 1e-12);
    assertEquals(0.75, Timeline.hiddenShare(List.of(rank), Set.of(Lane.NETWORK)), 1e-12);
    assertEquals(1, Timeline.hiddenShare(List.of(idle), Timeline.TRANSFERS));
  }

  @Test
  void aTraceAgreesWithItsReport(@TempDir Path folder) throws IOException {
    GridMatrix a = GridMatrix.random(LocalSpark.session(), 64, 64, 1);
    ProductReport report =
        a.multiply(GridMatrix.random(LocalSpark.session(), 64, 64, 2))
            .option("backend", "cpu")
            .option("ranks", "2")
            .option("algorithm", "all-gather")
            .report();
    Path file = folder.resolve("trace.json");
    report.writeTrace(file.toString());
    List<JsonNode> events = new ArrayList<>();
    new ObjectMapper().readTree(file.toFile()).get("traceEvents").forEach(events::add);

    for (int number = 0; number < 2; number++) {
      ProductReport.Rank rank = report.perRank().get(number);
      int process = number + 1;
      List<JsonNode> own = events.stream().filter(e -> e.get("pid").asInt() == process).toList();
      assertEquals(4, own.stream().map(e -> e.get("tid")).distinct().count());
      assertEquals((double) rank.bytesUploaded(), sum(own, "Upload", "/args/bytes"));
      assertEquals(rank.mathSeconds() * 1e6, sum(own, "Gemm", "/dur"), 1);
      assertTrue(rank.hiddenShare() >= 0 && rank.hiddenShare() < 1);
      // The model's latency of a millisecond is nearly all of so small a product.
      assertEquals(1e-3, rank.predictedSeconds(), 2e-4);
    }
  }

  private static double sum(List<JsonNode> events, String name, String field) {
    return events.stream()
        .filter(e -> e.get("name").asText().equals(name))
        .mapToDouble(e -> e.at(field).asDouble())
        .sum();
  }

  private static Timeline.Span span(Lane lane, double begin, double end) {
    return new Timeline.Span(lane, "Step", 0, begin, end);
  }
}
