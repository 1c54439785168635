package dev.gemmgrid.runtime.pack;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.runtime.axis.Ids;
import dev.gemmgrid.runtime.axis.ShuffledIds;
import dev.gemmgrid.runtime.spark.RecordShuffle;
import dev.gemmgrid.runtime.spark.RecordShuffle.Channel;
import dev.gemmgrid.runtime.spark.Serial;
import dev.gemmgrid.runtime.store.Shard;
import dev.gemmgrid.runtime.store.ShardWriter;
import dev.gemmgrid.runtime.store.Store;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** Copies one partition's rows into slabs, in the order in which they come, and checks them. */
final class PackTask {
  /** A small partition should not pay for a full slab, so slabs start small and grow fast. */
  private static final int FIRST_SLAB_BYTES = 256 << 10;

  private static final int SLAB_GROWTH = 16;
  private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

  private final RowCursor cursor;
  private final ElementType type;
  private final @Nullable DataType idType;
  private final ShardWriter writer;
  private final Ids.Builder ids;
  private final Indices.Builder slabEnds = new Indices.Builder();
  private final CRC32C crc = new CRC32C();
  private byte[] slab = new byte[0];
  private int filled;
  private long rows;
  private int width = -1;
  private @Nullable Object id;
  private @Nullable String firstId;
  private long checksumOfSet;
  private long checksumOfList;

  PackTask(RowCursor cursor, ElementType type, @Nullable DataType idType, ShardWriter writer) {
    this.cursor = cursor;
    this.type = type;
    this.idType = idType;
    this.writer = writer;
    this.ids = new Ids.Builder(idType == null ? DataTypes.LongType : idType);
  }

  List<RecordShuffle.Entry> run() {
    try {
      for (InternalRow row = cursor.next(); row != null; row = cursor.next()) {
        add(row);
      }
      storeSlab();
      return finish(null);
    } catch (RowCursor.BadRowException bad) {
      return finish(new PackDetails.Problem(rows, idText(), String.valueOf(bad.getMessage())));
    } catch (GemmGridException unreadable) {
      return finish(new PackDetails.Problem(-1, null, String.valueOf(unreadable.getMessage())));
    }
  }

  private void add(InternalRow row) {
    long idHash = idType == null ? 0 : takeId(row, idType);
    requireWidth(cursor.width());
    int rowBytes = width * type.bytes();
    if (filled + rowBytes > slab.length) {
      long wanted = Math.max(FIRST_SLAB_BYTES, (long) slab.length * SLAB_GROWTH) / rowBytes;
      storeSlab();
      slab = new byte[(int) Math.max(1, Math.min(wanted, writer.slabRows(rowBytes))) * rowBytes];
    }
    cursor.copyTo(slab, filled);
    crc.reset();
    crc.update(slab, filled, rowBytes);
    long hash = mix(mix(idHash) + crc.getValue());
    checksumOfSet += hash;
    checksumOfList = mix(checksumOfList) + hash;
    filled += rowBytes;
    rows++;
  }

  private long takeId(InternalRow row, DataType type) {
    int field = row.numFields() - 1;
    id = row.isNullAt(field) ? null : row.get(field, type);
    if (id == null) {
      throw new RowCursor.BadRowException("has a null id");
    }
    ids.add(id);
    return id instanceof byte[] bytes ? Arrays.hashCode(bytes) : id.hashCode();
  }

  private void requireWidth(int values) {
    if (width < 0) {
      if (values > Store.MAX_COLS) {
        throw new RowCursor.BadRowException(
            "has %d values, and the limit is %d".formatted(values, Store.MAX_COLS));
      }
      width = values;
      firstId = idText();
    } else if (values != width) {
      throw new RowCursor.BadRowException(ragged(values, width));
    }
  }

  static String ragged(int values, int width) {
    return "has %d values, but the rows before it have %d".formatted(values, width);
  }

  private void storeSlab() {
    if (filled > 0) {
      // A slab that is mostly full keeps its slack: trimming would copy it once more.
      byte[] bytes = filled < slab.length / 2 ? Arrays.copyOf(slab, filled) : slab;
      writer.putSlab((int) slabEnds.size(), bytes);
      slabEnds.add(rows);
      filled = 0;
    }
  }

  private List<RecordShuffle.Entry> finish(PackDetails.@Nullable Problem problem) {
    Ids arrived = ids.build();
    Indices order = arrived.ascending();
    Ids ascending = arrived.select(order);
    boolean reordered = order.runs() > 1;
    if (reordered) {
      writer.putOrder(order);
    }
    // Only distinct ids give rows positions that do not depend on the order of their arrival.
    boolean distinct = idType != null && ascending.withoutRepeats().size() == rows;
    long checksum = distinct ? checksumOfSet : checksumOfList;
    var part = new ShuffledIds.Part(writer.origin().partition(), checksum, ascending);
    var details =
        new PackDetails(width, firstId, Serial.write(part).length, cursor.usedColumns(), problem);
    var shard =
        new Shard(
            writer.origin(),
            Indices.range(0, rows),
            slabEnds.build(),
            reordered,
            checksum,
            details);
    return List.of(
        new RecordShuffle.Entry(Channel.HANDLES, shard),
        new RecordShuffle.Entry(Channel.IDS, part));
  }

  private @Nullable String idText() {
    return id == null || idType == null ? null : Ids.show(id, idType);
  }

  private static long mix(long value) {
    long product = (value + 1) * GOLDEN_RATIO;
    return (product ^ (product >>> 29)) * GOLDEN_RATIO;
  }
}
