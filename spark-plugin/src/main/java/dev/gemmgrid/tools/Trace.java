package dev.gemmgrid.tools;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.gemmgrid.format.common.Document;
import dev.gemmgrid.program.Lane;
import dev.gemmgrid.program.Timeline;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;

/**
 * Timelines in the JSON format of Chrome's and Perfetto's trace viewers: a process for each rank,
 * and a thread for each lane.
 *
 * @param labels what stands behind each rank's number
 */
public record Trace(List<Timeline> ranks, IntFunction<String> labels) implements Document.Content {
  private static final List<Lane> LANES = List.of(Lane.values());

  @Override
  public void writeTo(OutputStream out) throws IOException {
    try (JsonGenerator json = new JsonFactory().createGenerator(out)) {
      json.disable(JsonGenerator.Feature.AUTO_CLOSE_TARGET);
      json.writeStartObject();
      json.writeStringField("displayTimeUnit", "ms");
      json.writeArrayFieldStart("traceEvents");
      for (int rank = 0; rank < ranks.size(); rank++) {
        name(json, "process_name", rank, Lane.MATH, "rank " + rank + ", " + labels.apply(rank));
        for (Lane lane : LANES) {
          name(json, "thread_name", rank, lane, nameOf(lane));
        }
        for (Timeline.Span span : ranks.get(rank).spans()) {
          step(json, rank, span);
        }
      }
      json.writeEndArray();
      json.writeEndObject();
    }
  }

  static String nameOf(Lane lane) {
    return lane.name().toLowerCase(Locale.ROOT);
  }

  private void name(JsonGenerator json, String kind, int rank, Lane lane, String name)
      throws IOException {
    begin(json, "M", kind, rank, lane);
    json.writeObjectFieldStart("args");
    json.writeStringField("name", name);
    json.writeEndObject();
    json.writeEndObject();
  }

  private void step(JsonGenerator json, int rank, Timeline.Span span) throws IOException {
    // Whole nanoseconds, or a viewer's own rounding could make neighbours overlap.
    long begin = Math.round(span.begin() * 1e9);
    long end = Math.round(span.end() * 1e9);
    begin(json, "X", span.kind(), rank, span.lane());
    json.writeNumberField("ts", begin / 1e3);
    json.writeNumberField("dur", (end - begin) / 1e3);
    json.writeObjectFieldStart("args");
    json.writeStringField("kind", span.kind());
    json.writeNumberField("bytes", span.bytes());
    json.writeEndObject();
    json.writeEndObject();
  }

  private void begin(JsonGenerator json, String phase, String name, int rank, Lane lane)
      throws IOException {
    json.writeStartObject();
    json.writeStringField("ph", phase);
    json.writeStringField("name", name);
    // Perfetto reserves the id 0, and wants a thread's id to be unique among all processes.
    json.writeNumberField("pid", rank + 1);
    json.writeNumberField("tid", ranks.size() + 1 + rank * LANES.size() + LANES.indexOf(lane));
  }
}
