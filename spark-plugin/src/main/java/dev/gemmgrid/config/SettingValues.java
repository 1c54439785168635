package dev.gemmgrid.config;

import dev.gemmgrid.cluster.Cluster;
import dev.gemmgrid.cluster.StageTerms;
import dev.gemmgrid.plan.Choices;

/** A value for every setting, and what the planner and the cluster make of them. */
public interface SettingValues {
  <T> T get(Setting<T> setting);

  default Choices choices() {
    return new Choices(
        get(Settings.ALGORITHM).orElse(null),
        get(Settings.GRID).orElse(null),
        get(Settings.BLOCK_SIZE).orElse(null),
        get(Settings.STRIP_SIZE).orElse(null),
        get(Settings.PANEL_SIZE).orElse(null),
        get(Settings.LOOKAHEAD).intValue());
  }

  default StageTerms.Wiring wiring() {
    return new StageTerms.Wiring(
        get(Settings.NCCL_SMS).orElse(0L).intValue(),
        get(Settings.REGISTER_BUFFERS),
        get(Settings.NCCL_RESIZE));
  }

  default Cluster.Request request() {
    return new Cluster.Request(
        get(Settings.BACKEND).orElse(null),
        get(Settings.RANKS).map(Long::intValue).orElse(null),
        get(Settings.SHARE_GPU),
        get(Settings.TIMEOUT));
  }
}
