package dev.gemmgrid.runtime.parquet;

import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * A Hadoop configuration on its way to tasks. Hadoop's own serialization gzips the origin of each
 * entry, a thousand times over, while the job waits.
 */
final class HadoopSettings implements Serializable {
  private static final long serialVersionUID = 1L;

  private final Map<String, String> entries = new HashMap<>();
  private transient @Nullable Configuration restored;

  HadoopSettings(Configuration settings) {
    settings.forEach(entry -> entries.put(entry.getKey(), entry.getValue()));
  }

  Configuration get() {
    if (restored == null) {
      restored = new Configuration(false);
      entries.forEach(restored::set);
    }
    return restored;
  }
}
