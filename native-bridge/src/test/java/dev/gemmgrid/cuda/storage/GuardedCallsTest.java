package dev.gemmgrid.cuda.storage;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.program.DeviceException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class GuardedCallsTest {
  @Test
  void aMissingLibraryIsAnOrdinaryFailure() {
    var calls = new GuardedCalls(Duration.ofMinutes(1));
    var failure =
        assertThrows(
            DeviceException.class,
            () ->
                calls.call(
                    () -> {
                      throw new UnsatisfiedLinkError("libcufile");
                    }));
    assertEquals("java.lang.UnsatisfiedLinkError: libcufile", failure.getMessage());
    assertEquals(7, calls.call(() -> 7));
  }

  @Test
  void aCallThatHangsIsLeftBehindAndIsTheLast() {
    var calls = new GuardedCalls(Duration.ofMillis(20));
    var hang = new CompletableFuture<Boolean>();
    var failure = assertThrows(DeviceException.class, () -> calls.call(hang::join));
    assertTrue(failure.toString().contains("has not returned"));
    hang.complete(true);
    var hasRun = new AtomicBoolean();
    assertThrows(DeviceException.class, () -> calls.call(() -> hasRun.getAndSet(true)));
    calls.attempt(() -> hasRun.set(true));
    assertFalse(hasRun.get());
  }
}
