package dev.gemmgrid.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Watch;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Three ranks on two hosts, with mocks of NCCL on an interface that the hosts do not share. */
class NcclSetUpTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(90);
  private static final List<Seat> SEATS =
      List.of(
          new Seat("north", "1", null, 0),
          new Seat("north", "1", null, 1),
          new Seat("south", "2", null, 0));

  @Test
  void aSetUpThatNeverReturnsNamesTheHostsAndTheSetting() {
    assertEquals(
        "NCCL could not connect the ranks on north, south within 90 s. Name the network interface that they share in spark.executorEnv.NCCL_SOCKET_IFNAME, and let them reach each other on all ports.",
        timeOut(null));
  }

  @Test
  void aValueThatTheUserHasSetIsShown() {
    assertEquals(
        "NCCL could not connect the ranks on north, south within 90 s. Check that they reach each other on all ports through spark.executorEnv.NCCL_SOCKET_IFNAME=br-1.",
        timeOut("br-1"));
  }

  @Test
  void aHostWithoutARouteGetsTheSameAdvice() {
    String message = fail(new DeviceException("connect returned No route to host")).getMessage();
    assertTrue(message.contains("north, south (connect returned No route to host)"), message);
    assertTrue(message.contains("spark.executorEnv.NCCL_SOCKET_IFNAME"), message);
  }

  @Test
  void anyOtherFailurePassesUnchanged() {
    var failure = new DeviceException("NCCL needs shared memory");
    assertSame(failure, fail(failure));
  }

  private static String timeOut(String interfaces) {
    var setUp = new NcclSetUp(SEATS, TIMEOUT, interfaces);
    return assertThrows(GemmGridException.class, () -> setUp.connect(NcclSetUpTest::waitForEver))
        .getMessage();
  }

  private static Collectives waitForEver() {
    new Watch(Duration.ofMillis(10), () -> {}).await("NCCL", () -> false);
    throw new AssertionError();
  }

  private static DeviceException fail(DeviceException failure) {
    var setUp = new NcclSetUp(SEATS, TIMEOUT, null);
    return assertThrows(
        DeviceException.class,
        () ->
            setUp.connect(
                () -> {
                  throw failure;
                }));
  }
}
