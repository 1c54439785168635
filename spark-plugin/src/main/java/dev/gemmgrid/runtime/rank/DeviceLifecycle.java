package dev.gemmgrid.runtime.rank;

import java.util.List;
import java.util.Map;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.resource.ResourceInformation;
import org.jspecify.annotations.Nullable;

/** Ties an executor's devices to its start and its end. */
public final class DeviceLifecycle implements ExecutorPlugin {
  private static final long WARM_UP_MILLIS = 10_000;

  private @Nullable Thread warmUp;

  @Override
  public void init(PluginContext context, Map<String, String> fromDriver) {
    if (context.conf().get("spark.gemmgrid.backend", "").trim().equalsIgnoreCase("cpu")) {
      return;
    }
    ResourceInformation gpus = context.resources().get(GpuAccess.RESOURCE);
    List<String> addresses = gpus == null ? List.of() : List.of(gpus.addresses());
    boolean alone = context.executorID().equals("driver");
    // The executor does not start until this method returns.
    warmUp = new Thread(() -> LocalDevice.warmUp(addresses, alone), "gemmgrid-warm-up");
    warmUp.setDaemon(true);
    warmUp.start();
  }

  @Override
  public void shutdown() {
    try {
      if (warmUp != null) {
        warmUp.join(WARM_UP_MILLIS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    LocalDevice.closeAll();
  }
}
