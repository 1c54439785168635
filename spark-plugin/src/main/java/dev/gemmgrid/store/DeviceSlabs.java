package dev.gemmgrid.store;

import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.MemoryPool;
import dev.gemmgrid.spark.Blocks;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The slabs on this executor's device. Each has a marker among its matrix's blocks, and goes when
 * that does: so it is removed, lost and packed again just as a slab on the host is.
 */
public final class DeviceSlabs {
  private static final long SWEEP_MILLIS = 500;
  private static final Map<Key, Entry> ALL = new ConcurrentHashMap<>();
  private static @Nullable Timer sweeper;

  private record Key(long blocks, String marker) {}

  private record Entry(Blocks blocks, DeviceSlab slab) {}

  private DeviceSlabs() {}

  /** As {@link DeviceSlab#copyOf}, after freeing the slabs of removed matrices if room is short. */
  public static @Nullable DeviceSlab copyOf(
      AddressSpace space, long source, int bytes, MemoryPool pool, long budget) {
    if (DeviceSlab.wouldExceed(bytes, budget)) {
      sweep();
    }
    return DeviceSlab.copyOf(space, source, bytes, pool, budget);
  }

  /** Takes over a slab whose marker has been stored. */
  static void add(Blocks blocks, String marker, DeviceSlab slab) {
    Entry stale = ALL.put(new Key(blocks.id(), marker), new Entry(blocks, slab));
    if (stale != null) {
      stale.slab.leave();
    }
    startSweeping();
  }

  /** A slab that the caller has joined and must leave, or null if it is gone. */
  static @Nullable DeviceSlab join(Blocks blocks, Shard.Origin origin, int number) {
    String marker = origin.markerName(number);
    Entry entry = ALL.get(new Key(blocks.id(), marker));
    return entry != null && blocks.has(marker) && entry.slab.join() ? entry.slab : null;
  }

  /** Stores a copy as an ordinary slab, unless there is one already or the slab is gone. */
  static void download(Blocks blocks, Shard.Origin origin, int number) {
    DeviceSlab slab = join(blocks, origin, number);
    if (slab == null) {
      return;
    }
    String name = origin.slabName(number);
    try {
      synchronized (slab) {
        if (!blocks.has(name)) {
          blocks.put(name, slab.download());
          if (!blocks.has(origin.markerName(number))) {
            blocks.remove(name, /* sent= */ false); // The matrix has been removed meanwhile.
          }
        }
      }
    } finally {
      slab.leave();
    }
  }

  /** Frees all that no rank is reading, and those as soon as it has finished. */
  public static void clear() {
    ALL.forEach(DeviceSlabs::drop);
  }

  /** Frees those that the driver has given up. */
  static void sweep() {
    ALL.forEach(
        (key, entry) -> {
          if (!isWanted(key, entry)) {
            drop(key, entry);
          }
        });
  }

  private static boolean isWanted(Key key, Entry entry) {
    try {
      return entry.blocks.has(key.marker);
    } catch (RuntimeException stopping) {
      return false; // The block manager has gone, and with it every marker.
    }
  }

  private static void drop(Key key, Entry entry) {
    try {
      if (ALL.remove(key, entry)) {
        entry.slab.leave();
      }
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(DeviceSlabs.class).warn("Could not free a slab: {}", e.toString());
    }
  }

  private static synchronized void startSweeping() {
    if (sweeper == null) {
      sweeper = new Timer("gemmgrid-slab-sweeper", /* isDaemon= */ true);
      sweeper.schedule(
          new TimerTask() {
            @Override
            public void run() {
              sweep();
            }
          },
          SWEEP_MILLIS,
          SWEEP_MILLIS);
    }
  }
}
