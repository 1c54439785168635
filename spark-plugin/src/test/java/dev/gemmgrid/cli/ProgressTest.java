package dev.gemmgrid.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.LocalSpark;
import dev.gemmgrid.program.Watch;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class ProgressTest {
  private static final String CLEAR_LINE = "\r\033[K";

  private final StringWriter out = new StringWriter();

  @Test
  void aTerminalShowsTheActivityWhileItLastsAndThenAnEmptyLine() {
    var watch = new Watch(Duration.ofSeconds(30), () -> {});
    progress(true)
        .during("Reading", () -> watch.await("a line", () -> out.toString().contains("Reading")));

    assertTrue(out.toString().startsWith(CLEAR_LINE + "Reading "), out.toString());
    assertTrue(out.toString().endsWith(" s" + CLEAR_LINE), out.toString());
  }

  @Test
  void withoutATerminalNothingIsWritten() {
    assertEquals("done", progress(false).during("Reading", () -> "done"));
    assertEquals("", out.toString());
  }

  @Test
  void theBarShowsTheShareOfTasksThatAreDone() {
    assertEquals(
        "Reading [======                  ] 2/8 tasks 3 s", Progress.line("Reading", 2, 8, 3.2));
    assertEquals("Reading 3 s", Progress.line("Reading", 0, 0, 3.2));
  }

  private Progress progress(boolean onTerminal) {
    return new Progress(LocalSpark.session(), new PrintWriter(out), onTerminal);
  }
}
