package dev.gemmgrid.store;

import dev.gemmgrid.layout.RowLocator;
import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.DeviceRows;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.spark.Blocks;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows of a store that are on a rank's own device, for one thread at a time. From its
 * first search until it is closed, it keeps them from being freed.
 */
public final class DeviceReader implements AutoCloseable {
  /** A shard, with the address of each of its slabs or {@link DeviceRows#ON_HOST}. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Local(ShardReader shard, long[] slabs) {}

  private final Store store;
  private final List<Shard> shards;
  private final String name;
  private final @Nullable String gpuUuid;
  private final RowLocator locator;
  private final List<Local> locals = new ArrayList<>();
  private final List<DeviceSlab> joined = new ArrayList<>();

  /** A reader for the GPU with this UUID, or for the CPU, whose errors call the matrix a name. */
  public DeviceReader(Store store, List<Shard> all, String name, @Nullable String gpuUuid) {
    this.store = store;
    this.shards =
        all.stream()
            .filter(s -> !s.contents().onDevice().isEmpty() && Blocks.isHere(s.origin().place()))
            .toList();
    this.name = name;
    this.gpuUuid = gpuUuid;
    this.locator = new RowLocator(shards.stream().map(Shard::positions).toList());
  }

  /** Where some rows are, or null if none is on the device. Throws {@link SlabLostException}. */
  public @Nullable DeviceRows find(Indices rows) {
    if (locals.isEmpty()) {
      shards.forEach(shard -> locals.add(join(shard)));
    }
    if (joined.isEmpty()) {
      return null;
    }
    long[] addresses = rows.toArray();
    Arrays.setAll(addresses, row -> addressOf(addresses[row]));
    AddressSpace space = joined.get(0).space;
    var found = new DeviceRows(space, store.type(), store.cols(), addresses, name);
    return found.anyOnDevice() ? found : null;
  }

  @Override
  public void close() {
    joined.forEach(DeviceSlab::leave);
    joined.clear();
  }

  /** A slab that is gone is left to the host's reader, which reports it. */
  private Local join(Shard shard) {
    long[] addresses = new long[(int) shard.contents().slabEnds().size()];
    for (int number : shard.contents().onDevice().stream().toArray()) {
      DeviceSlab slab = DeviceSlabs.join(store.blocks(), shard.origin(), number);
      if (slab != null && Objects.equals(slab.space.gpuUuid(), gpuUuid)) {
        joined.add(slab);
        addresses[number] = slab.address;
      } else if (slab != null) {
        slab.leave();
      }
    }
    return new Local(new ShardReader(store, shard), addresses);
  }

  private long addressOf(long position) {
    if (position == Indices.NONE) {
      return DeviceRows.ZEROS;
    }
    RowLocator.Run held = locator.find(position);
    if (held == null) {
      return DeviceRows.ON_HOST;
    }
    Local local = locals.get(held.list());
    long row = local.shard.storedRow(held.offset() + position - held.first());
    int slab = local.shard.slabOf(row);
    long start = local.slabs[slab];
    long offset = (row - local.shard.slabStart(slab)) * store.cols() * store.type().bytes();
    return start == DeviceRows.ON_HOST ? DeviceRows.ON_HOST : start + offset;
  }
}
