package dev.gemmgrid.cuda.loader;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Asks a program of this machine a short question. */
public final class LocalCommand {
  /** nvidia-smi takes seconds on a host with many GPUs, and never ends on one with a broken GPU. */
  private static final long PATIENCE_SECONDS = 20;

  private LocalCommand() {}

  /** The lines that it prints; none if it is missing, fails or takes too long. */
  public static List<String> lines(String... command) {
    try {
      Process process = new ProcessBuilder(command).redirectError(Redirect.DISCARD).start();
      try {
        process.getOutputStream().close();
        if (process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS) && process.exitValue() == 0) {
          return new String(process.getInputStream().readAllBytes(), UTF_8).lines().toList();
        }
      } finally {
        process.destroyForcibly();
      }
    } catch (IOException missing) {
      return List.of();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return List.of();
  }
}
