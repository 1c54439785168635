package dev.gemmgrid.format.common;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * A Hadoop configuration on its way to tasks, which must not change it. Hadoop's own serialization
 * gzips the origin of each entry, a thousand times over, while the job waits.
 */
public final class HadoopSettings implements Serializable {
  private static final long serialVersionUID = 1L;

  /** The tasks of a stage all bring the same, so an executor restores it once. */
  private static volatile @Nullable HadoopSettings lastRestored;

  /** Keys and values in turn, each after its length. */
  private final byte[] entries;

  private transient volatile @Nullable Configuration settings;

  public HadoopSettings(Configuration settings) {
    List<byte[]> texts = new ArrayList<>();
    for (var entry : settings) {
      texts.add(entry.getKey().getBytes(StandardCharsets.UTF_8));
      texts.add(entry.getValue().getBytes(StandardCharsets.UTF_8));
    }
    this.entries = new byte[texts.stream().mapToInt(text -> Integer.BYTES + text.length).sum()];
    ByteBuffer out = ByteBuffer.wrap(entries);
    texts.forEach(text -> out.putInt(text.length).put(text));
    this.settings = settings;
  }

  public Configuration get() {
    Configuration known = settings;
    return known != null ? known : restore();
  }

  private Configuration restore() {
    HadoopSettings last = lastRestored;
    Configuration restored =
        last != null && Arrays.equals(last.entries, entries) ? last.get() : null;
    if (restored == null
        || restored.getClassLoader() != Thread.currentThread().getContextClassLoader()) {
      restored = new Configuration(false);
      for (ByteBuffer in = ByteBuffer.wrap(entries); in.hasRemaining(); ) {
        restored.set(text(in), text(in));
      }
    }
    settings = restored;
    lastRestored = this;
    return restored;
  }

  private static String text(ByteBuffer in) {
    byte[] text = new byte[in.getInt()];
    in.get(text);
    return new String(text, StandardCharsets.UTF_8);
  }
}
