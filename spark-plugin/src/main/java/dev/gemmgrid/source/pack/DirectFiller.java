package dev.gemmgrid.source.pack;

import dev.gemmgrid.format.common.RawRows;
import dev.gemmgrid.layout.Occupancy;
import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.store.DeviceRoom;
import dev.gemmgrid.store.SegmentIndex;
import dev.gemmgrid.store.ShardWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Has the device read a file's rows into its slabs. From the first slab for which that fails, they
 * are read on the host and stay there. It stores a whole slab when the cursor comes to its first
 * row.
 */
final class DirectFiller implements Filler, AutoCloseable {
  private static final String NO_ROOM = "no GPU was ready and had room";

  private final RawRows split;
  private final ShardWriter writer;
  private final @Nullable DeviceRoom room;
  private final boolean evenThroughHost;
  private final Consumer<byte[]> hostReader;
  private final Indices.Builder slabEnds = new Indices.Builder();
  private AddressSpace.@Nullable DirectFile file;
  private @Nullable String obstacle;
  private long taken;
  private long stored;
  private long directBytes;

  /** {@code hostReader} fills an array with the rows from the cursor's on. */
  DirectFiller(
      RawRows split,
      ShardWriter writer,
      @Nullable DeviceRoom room,
      boolean evenThroughHost,
      Consumer<byte[]> hostReader) {
    this.split = split;
    this.writer = writer;
    this.room = room;
    this.evenThroughHost = evenThroughHost;
    this.hostReader = hostReader;
  }

  /** Whether the device has read the next slab. */
  boolean tryDeviceSlab() {
    if (obstacle != null) {
      return false;
    }
    int bytes = nextSlabBytes();
    try {
      if (room != null && writer.tryDeviceSlab((int) slabEnds.size(), room, bytes, this::fill)) {
        directBytes += bytes;
        endSlab(bytes);
        return true;
      }
      obstacle = NO_ROOM;
    } catch (DeviceException failure) {
      obstacle = String.valueOf(failure.getMessage());
    }
    return false;
  }

  long directBytes() {
    return directBytes;
  }

  /** Why the device has not read all. */
  @Nullable String obstacle() {
    return obstacle;
  }

  @Override
  public long add() {
    if (taken++ == stored && !tryDeviceSlab()) {
      byte[] slab = new byte[nextSlabBytes()];
      hostReader.accept(slab);
      writer.putSlab((int) slabEnds.size(), slab, new SegmentIndex(0));
      endSlab(slab.length);
    }
    return 0;
  }

  /** cuFile starts only here, where the room has allowed the device's memory to be taken. */
  private void fill(long address) {
    if (file == null) {
      Path path = Path.of(split.file().path().toUri().getPath());
      file = Objects.requireNonNull(room).space().open(path, evenThroughHost);
    }
    file.read(split.offset() + stored * split.rowBytes(), address, nextSlabBytes());
  }

  private int nextSlabBytes() {
    int rowBytes = split.rowBytes();
    return (int) Math.min(writer.slabRows(rowBytes), split.count() - stored) * rowBytes;
  }

  private void endSlab(int bytes) {
    stored += bytes / split.rowBytes();
    slabEnds.add(stored);
  }

  @Override
  public void store() {}

  @Override
  public Indices slabEnds() {
    return slabEnds.build();
  }

  @Override
  public @Nullable List<Occupancy.Band> bands(Indices order) {
    return null;
  }

  @Override
  public void close() {
    if (file != null) {
      file.close();
    }
  }
}
