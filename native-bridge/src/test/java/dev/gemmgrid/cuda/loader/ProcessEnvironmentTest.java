package dev.gemmgrid.cuda.loader;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(value = OS.LINUX, architectures = "amd64")
class ProcessEnvironmentTest {
  private static final String NAME = "GEMMGRID_TEST_VARIABLE";

  @Test
  void nativeCodeSeesAVariableUntilItIsRemoved() throws IOException {
    ProcessEnvironment.set(NAME, "a longer value");
    ProcessEnvironment.set(NAME, "allreduce:tree");
    assertEquals(Optional.of("allreduce:tree"), ProcessEnvironment.get(NAME));
    assertEquals("allreduce:tree", inherited(NAME));

    ProcessEnvironment.set(NAME, null);
    assertEquals(Optional.empty(), ProcessEnvironment.get(NAME));
    assertEquals("", inherited(NAME));
    assertEquals(System.getenv("PATH"), inherited("PATH"));
  }

  /** A child gets the C library's environment, not Java's copy of it. */
  private static String inherited(String name) throws IOException {
    Process child = new ProcessBuilder("printenv", name).start();
    return new String(child.getInputStream().readAllBytes(), UTF_8).strip();
  }
}
