package dev.gemmgrid.source.pack;

import dev.gemmgrid.layout.Occupancy;
import dev.gemmgrid.program.ElementType;
import dev.gemmgrid.program.Indices;
import dev.gemmgrid.store.SegmentIndex;
import dev.gemmgrid.store.ShardWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Fills slabs with rows of one width, without their segments of zeros. */
final class SlabFiller implements Filler {
  /** A small partition should not pay for a full slab, so slabs start small and grow fast. */
  private static final int FIRST_SLAB_BYTES = 256 << 10;

  private static final int SLAB_GROWTH = 16;
  private static final int SMALL_SLAB_BYTES = FIRST_SLAB_BYTES * SLAB_GROWTH;

  private final RowCursor cursor;
  private final ShardWriter writer;
  private final int width;
  private final int rowBytes;
  private final int segmentBytes;
  private final byte[] zeros;
  private final CRC32C crc = new CRC32C();
  private final Indices.Builder slabEnds = new Indices.Builder();
  private final List<BitSet> keptByRow = new ArrayList<>();
  private SegmentIndex index;
  private BitSet kept = new BitSet();
  private byte[] slab = new byte[0];
  private int filled;
  private long rows;
  private long storedRows;
  private boolean anyLeftOut;

  SlabFiller(RowCursor cursor, ShardWriter writer, int width, ElementType type) {
    this.cursor = cursor;
    this.writer = writer;
    this.width = width;
    this.rowBytes = width * type.bytes();
    this.segmentBytes = Occupancy.SEGMENT * type.bytes();
    this.zeros = new byte[segmentBytes];
    this.index = new SegmentIndex(width);
  }

  @Override
  public long add() {
    if (filled + rowBytes > slab.length) {
      long wanted = Math.max(FIRST_SLAB_BYTES, (long) slab.length * SLAB_GROWTH) / rowBytes;
      store();
      slab = new byte[(int) Math.max(1, Math.min(wanted, writer.slabRows(rowBytes))) * rowBytes];
    }
    cursor.copyTo(slab, filled);
    crc.reset();
    crc.update(slab, filled, rowBytes);
    // In a narrow row, the index would cost more than the zeros.
    filled += width < Occupancy.SEGMENT ? rowBytes : squeeze();
    rows++;
    return crc.getValue();
  }

  /** Moves the new row's other segments together, and returns their size. */
  private int squeeze() {
    var used = new BitSet();
    int end = filled + rowBytes;
    int to = filled;
    for (int from = filled, segment = 0; from < end; from += segmentBytes, segment++) {
      int length = Math.min(segmentBytes, end - from);
      if (!Arrays.equals(slab, from, from + length, zeros, 0, length)) {
        used.set(segment);
        if (to < from) {
          System.arraycopy(slab, from, slab, to, length);
          Arrays.fill(slab, Math.max(from, to + length), from + length, (byte) 0);
        }
        to += length;
      }
    }
    kept = used.equals(kept) ? kept : used;
    keptByRow.add(kept);
    index.add(1, kept);
    anyLeftOut |= to < end;
    return to - filled;
  }

  @Override
  public void store() {
    if (rows > storedRows) {
      // A large slab that is half full keeps its slack: trimming would copy it once more.
      int fullEnough = slab.length / 4 * (slab.length > SMALL_SLAB_BYTES ? 2 : 3);
      byte[] bytes = filled < fullEnough ? Arrays.copyOf(slab, filled) : slab;
      writer.putSlab((int) slabEnds.size(), bytes, index);
      slabEnds.add(rows);
      storedRows = rows;
      index = new SegmentIndex(width);
      filled = 0;
    }
  }

  @Override
  public Indices slabEnds() {
    return slabEnds.build();
  }

  @Override
  public @Nullable List<Occupancy.Band> bands(Indices order) {
    if (!anyLeftOut) {
      return null;
    }
    var bands = new Occupancy.Bands();
    for (long row : order.toArray()) {
      bands.add(1, keptByRow.get((int) row));
    }
    return bands.build();
  }
}
