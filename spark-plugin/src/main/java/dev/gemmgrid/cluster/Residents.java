package dev.gemmgrid.cluster;

import dev.gemmgrid.program.Indices;
import dev.gemmgrid.program.Retained;
import dev.gemmgrid.spark.Blocks;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The copies of persisted matrices on one device, for whoever has that device. Each matrix is in
 * slabs too, so a copy can go at any time.
 *
 * <p>The driver cannot call an executor, but it can remove blocks. So each copy has a marker block,
 * and goes when that does.
 */
public final class Residents {
  /** Some rows of a matrix. */
  public record Copy(Blocks marker, Retained memory, Indices rows, long bytes) {}

  private final Map<Long, Copy> copies = new LinkedHashMap<>(16, 0.75f, /* accessOrder= */ true);
  private final String markerName;

  Residents(String device) {
    markerName = "resident_" + device.replaceAll("\\W", "");
  }

  public @Nullable Copy find(Blocks marker) {
    return copies.get(marker.id());
  }

  /** Takes over a copy, in place of any other of its matrix. */
  public void add(Copy copy) {
    drop(other -> other.marker.id() == copy.marker.id());
    copies.put(copy.marker.id(), copy);
    copy.marker.put(markerName, new byte[1]);
  }

  public long bytes() {
    return copies.values().stream().mapToLong(Copy::bytes).sum();
  }

  /** Drops the least recently used copy that may go, and says whether there was one. */
  public boolean evictOne(Predicate<Blocks> mayGo) {
    Copy oldest =
        copies.values().stream().filter(copy -> mayGo.test(copy.marker)).findFirst().orElse(null);
    drop(copy -> copy.equals(oldest));
    return oldest != null;
  }

  /** Drops the copies that the driver has given up. */
  void sweep() {
    drop(copy -> !copy.marker.has(markerName));
  }

  void clear() {
    copies.values().forEach(copy -> copy.memory.close());
    copies.clear();
  }

  private void drop(Predicate<Copy> which) {
    for (Copy copy : List.copyOf(copies.values())) {
      if (which.test(copy)) {
        copies.remove(copy.marker.id());
        copy.memory.close();
        if (copy.marker.has(markerName)) {
          copy.marker.remove(markerName, /* sent= */ false);
        }
      }
    }
  }
}
