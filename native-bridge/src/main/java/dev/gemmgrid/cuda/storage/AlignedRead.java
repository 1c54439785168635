package dev.gemmgrid.cuda.storage;

import java.util.ArrayList;
import java.util.List;

/**
 * A read of whole blocks, as a drive needs it, or up to the file's end.
 *
 * @param skipped the bytes at its start that were not asked for
 * @param wanted those that follow and were
 */
record AlignedRead(long offset, long bytes, long skipped, long wanted) {
  static final int BLOCK_BYTES = 4096;

  /** The reads of at most {@code most} bytes, a multiple of a block, that cover a range. */
  static List<AlignedRead> covering(long from, long to, long most, long fileBytes) {
    // A file that has shrunk must give a short read, not a shorter range.
    long end = Math.max(to, Math.min(fileBytes, to + Math.floorMod(-to, BLOCK_BYTES)));
    List<AlignedRead> reads = new ArrayList<>();
    for (long offset = from - from % BLOCK_BYTES; offset < to; offset += most) {
      long first = Math.max(from, offset);
      long bytes = Math.min(most, end - offset);
      reads.add(
          new AlignedRead(offset, bytes, first - offset, Math.min(to, offset + bytes) - first));
    }
    return reads;
  }
}
