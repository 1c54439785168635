package dev.gemmgrid.source.pack;

import static dev.gemmgrid.source.pack.Checksums.mix;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.expr.axis.Ids;
import dev.gemmgrid.expr.axis.ShuffledIds;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.source.parquet.NotCopyableException;
import dev.gemmgrid.spark.RecordShuffle;
import dev.gemmgrid.spark.RecordShuffle.Channel;
import dev.gemmgrid.store.DeviceRoom;
import dev.gemmgrid.store.Shard;
import dev.gemmgrid.store.ShardWriter;
import dev.gemmgrid.store.Store;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** Copies one partition's rows into slabs, in the order in which they come, and checks them. */
final class PackTask {
  private final RowCursor cursor;
  private final ElementType type;
  private final @Nullable DataType idType;
  private final ShardWriter writer;
  private final @Nullable DeviceRoom room;
  private final Ids.Builder ids;
  private @Nullable Filler slabs;
  private long rows;
  private int width = -1;
  private @Nullable Object id;
  private @Nullable String firstId;
  private long checksumOfSet;
  private long checksumOfList;

  PackTask(
      RowCursor cursor,
      ElementType type,
      @Nullable DataType idType,
      ShardWriter writer,
      @Nullable DeviceRoom room) {
    this.room = room;
    this.cursor = cursor;
    this.type = type;
    this.idType = idType;
    this.writer = writer;
    this.ids = new Ids.Builder(idType == null ? DataTypes.LongType : idType);
  }

  /** Rows with ids get their positions by ascending id, unless they keep their order. */
  List<RecordShuffle.Entry> run(boolean keepsOrder) {
    boolean sorts = idType != null && !keepsOrder;
    try {
      for (InternalRow row = cursor.next(); row != null; row = cursor.next()) {
        add(row);
      }
      return finish(sorts, null);
    } catch (RowCursor.BadRowException bad) {
      return finish(
          sorts, new PackDetails.Problem(rows, idText(), String.valueOf(bad.getMessage())));
    } catch (NotCopyableException obstacle) {
      return finish(
          sorts,
          new PackDetails.Problem(
              PackDetails.Problem.OBSTACLE, null, String.valueOf(obstacle.getMessage())));
    } catch (GemmGridException unreadable) {
      return finish(
          sorts, new PackDetails.Problem(-1, null, String.valueOf(unreadable.getMessage())));
    }
  }

  private void add(InternalRow row) {
    long idHash = idType == null ? 0 : takeId(row, idType);
    long ofCells = slabsFor(cursor.width()).add();
    long hash = mix(mix(idHash) + (cursor.hasChecksums() ? ofCells : 0));
    checksumOfSet += hash;
    checksumOfList = mix(checksumOfList) + hash;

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

  private Filler slabsFor(int values) {
    if (slabs == null) {
      if (values > Store.MAX_COLS) {
        throw new RowCursor.BadRowException(
            "has %d values, and the limit is %d".formatted(values, Store.MAX_COLS));
      }
      width = values;
      firstId = idText();
      Filler own = cursor.filler(writer, room, width, type);
      slabs = own != null ? own : new FormChooser(cursor, writer, room, width, type);
    } else if (values != width) {
      throw new RowCursor.BadRowException(ragged(values, width));
    }
    return slabs;
  }

  static String ragged(int values, int width) {
    return "has %d values, but the rows before it have %d".formatted(values, width);
  }

  private List<RecordShuffle.Entry> finish(boolean sorts, PackDetails.@Nullable Problem problem) {
    Filler filler = slabs != null ? slabs : new SlabFiller(cursor, writer, null, 0, type);
    if (problem == null) {
      filler.store();
    }
    Ids arrived = ids.build();
    Indices order = sorts ? arrived.ascending() : Indices.range(0, arrived.size());
    Ids placed = arrived.select(order);
    if (order.runs() > 1) {
      writer.putOrder(order);
    }
    // Only distinct ids give rows positions that do not depend on the order of their arrival.
    boolean distinct = sorts && placed.withoutRepeats().size() == rows;
    long checksum = distinct ? checksumOfSet : checksumOfList;
    var part = new ShuffledIds.Part(writer.origin().partition(), checksum, placed);
    var idRecord = new RecordShuffle.Entry(Channel.IDS, part);
    var details = new PackDetails(width, firstId, idRecord.size(), cursor.usedColumns(), problem);
    Indices positions = Indices.range(0, rows);
    var bands = problem == null ? filler.bands(idType == null ? positions : order) : null;
    Shard shard = writer.shard(positions, filler.slabEnds(), bands, checksum, details);
    return List.of(new RecordShuffle.Entry(Channel.HANDLES, shard), idRecord);
  }

  private @Nullable String idText() {
    return id == null || idType == null ? null : Ids.show(id, idType);
  }
}
