package dev.gemmgrid.runtime.rank;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.gemmgrid.GemmGridPlugin;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.runtime.rank.Protocol.Membership;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class DeviceLifecycleTest {
  @Test
  void thePluginsShutdownAbortsTheCommunicatorThatOutlivesJobs() {
    List<String> calls = new ArrayList<>();
    var seat = new Seat("host", "driver", null, 0);
    var membership = new Membership(1, 2, 0);
    try (var device = LocalDevice.take(seat, new Watch(Duration.ofSeconds(30), () -> {}))) {
      device.keep(membership, recording(calls));
    }
    assertEquals(membership, LocalDevice.memberships().get(seat.device()));

    new GemmGridPlugin().executorPlugin().shutdown();

    assertEquals(List.of("abort"), calls);
    assertFalse(LocalDevice.memberships().containsKey(seat.device()));
  }

  private static Collectives recording(List<String> calls) {
    return (Collectives)
        Proxy.newProxyInstance(
            Collectives.class.getClassLoader(),
            new Class<?>[] {Collectives.class},
            (proxy, method, arguments) -> calls.add(method.getName()));
  }
}
