package dev.gemmgrid.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import com.codahale.metrics.MetricRegistry;
import dev.gemmgrid.GemmGridPlugin;
import dev.gemmgrid.cluster.Protocol.Membership;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Watch;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.SparkConf;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.resource.ResourceInformation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class DeviceLifecycleTest {
  @Test
  void thePluginsShutdownAbortsTheCommunicatorThatOutlivesJobs() {
    List<String> calls = new ArrayList<>();
    var seat = new Seat("host", "driver", null, 0);
    var membership = new Membership(1, 2, new StageTerms.Wiring(0, false, false));
    try (var device = LocalDevice.take(seat, new Watch(Duration.ofSeconds(30), () -> {}))) {
      device.keep(membership, recording(calls));
    }
    assertEquals(membership, LocalDevice.memberships().get(seat.device()));

    new GemmGridPlugin().executorPlugin().shutdown();

    assertEquals(List.of("abort"), calls);
    assertFalse(LocalDevice.memberships().containsKey(seat.device()));
  }

  @Test
  @Timeout(60)
  void thePluginStartsTheWarmUpOfSparksGpusAndDoesNotWaitForIt() {
    assertInstanceOf(DeviceLifecycle.class, new GemmGridPlugin().executorPlugin());
    var started = new CompletableFuture<String>();
    var mayEnd = new CompletableFuture<Boolean>();
    var plugin =
        new DeviceLifecycle(
            (addresses, alone) -> {
              started.complete(addresses + " " + alone);
              mayEnd.join();
            });

    plugin.init(executorWithTwoGpus("auto"), Map.of());

    assertEquals("[2, 3] false", started.join());
    mayEnd.complete(true);
    plugin.shutdown();
  }

  @Test
  void theCpuBackEndLeavesTheGpusAlone() {
    var started = new AtomicBoolean();
    var plugin = new DeviceLifecycle((addresses, alone) -> started.set(true));
    plugin.init(executorWithTwoGpus("cpu"), Map.of());
    plugin.shutdown(); // It would wait for a warm-up.
    assertFalse(started.get());
  }

  private static PluginContext executorWithTwoGpus(String backend) {
    Map<String, Object> answers =
        Map.of(
            "conf",
            new SparkConf(false).set("spark.gemmgrid.backend", backend),
            "executorID",
            "1",
            "metricRegistry",
            new MetricRegistry(),
            "resources",
            Map.of("gpu", new ResourceInformation("gpu", new String[] {"2", "3"})));
    return (PluginContext)
        Proxy.newProxyInstance(
            PluginContext.class.getClassLoader(),
            new Class<?>[] {PluginContext.class},
            (proxy, method, arguments) -> answers.get(method.getName()));
  }

  private static Collectives recording(List<String> calls) {
    return (Collectives)
        Proxy.newProxyInstance(
            Collectives.class.getClassLoader(),
            new Class<?>[] {Collectives.class},
            (proxy, method, arguments) -> calls.add(method.getName()));
  }
}
