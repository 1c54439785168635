package dev.gemmgrid.source.parquet;

import io.airlift.compress.MalformedInputException;
import io.airlift.compress.snappy.SnappyDecompressor;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Reads and decompresses a large Snappy page a block at a time, so that it passes through a core's
 * cache instead of memory. The usual writers compress each 64 KiB by itself. This class only finds
 * where such a block ends; a page that turns out to be otherwise is decompressed whole.
 */
final class SnappyBlocks implements Body.Source {
  static final int BLOCK_BYTES = 64 << 10;

  private static final int PREFIX_BYTES = SnappyTag.MOST_BYTES;

  /** Gives the page the ordinary way, which also says what is wrong with a damaged one. */
  interface Whole {
    byte[] decompress() throws IOException;
  }

  private final SnappyDecompressor snappy = new SnappyDecompressor();
  private final PageStream stream;
  private final Scratch input;
  private final Scratch window;
  private final int size;
  private final Whole fallback;
  private byte[] stored;
  private int from = PREFIX_BYTES;
  private int to = PREFIX_BYTES;
  private int done;
  private byte @Nullable [] whole;

  /** For the stream's present page, which has {@code size} bytes once decompressed. */
  SnappyBlocks(PageStream stream, int size, Scratch input, Scratch window, Whole fallback)
      throws IOException {
    this.stream = stream;
    this.size = size;
    this.input = input;
    this.window = window;
    this.fallback = fallback;
    this.stored = input.take(PREFIX_BYTES);
    if (!skipLength()) {
      whole = fallback.decompress();
    }
  }

  @Override
  public byte[] window() {
    return window.take(0);
  }

  @Override
  public int appendAt(int offset) throws IOException {
    int length = whole == null ? decompressBlock(offset) : -1;
    if (length < 0) {
      if (whole == null) {
        whole = fallback.decompress();
      }
      length = Math.min(BLOCK_BYTES, size - done);
      System.arraycopy(whole, done, window.extend((long) offset + length), offset, length);
    }
    done += length;
    return length;
  }

  private boolean skipLength() throws IOException {
    byte[] expected = new byte[PREFIX_BYTES];
    int start = SnappyTag.putLength(size, expected, PREFIX_BYTES);
    if (!has(PREFIX_BYTES - start)) {
      return false;
    }
    from += PREFIX_BYTES - start;
    return Arrays.equals(expected, start, PREFIX_BYTES, stored, PREFIX_BYTES, from);
  }

  /** Negative if the next elements are not a block that stands alone. */
  private int decompressBlock(int offset) throws IOException {
    long taken = 0;
    long made = 0;
    while (made < Math.min(BLOCK_BYTES, size - done)) {
      if (!has(taken + PREFIX_BYTES) && !has(taken + 1)) {
        return -1;
      }
      int at = from + (int) taken;
      long length = SnappyTag.length(stored, at);
      made += length;
      taken += SnappyTag.size(stored, at) + (SnappyTag.isLiteral(stored, at) ? length : 0);
    }
    if (made > size - done || !has(taken)) {
      return -1;
    }
    int length = (int) made;
    int start = SnappyTag.putLength(length, stored, from);
    from += (int) taken;
    byte[] target = window.extend(offset + made);
    try {
      return snappy.decompress(stored, start, from - start, target, offset, length);
    } catch (MalformedInputException refersBack) {
      return -1;
    }
  }

  /** Reads on until so many bytes follow {@code from}, if the page has them. */
  private boolean has(long length) throws IOException {
    if (length > to - from && length <= to - from + stream.unread()) {
      System.arraycopy(stored, from, stored, PREFIX_BYTES, to - from);
      to += PREFIX_BYTES - from;
      from = PREFIX_BYTES;
      // A full block and the next tag, so that little is left over to be moved.
      long wanted = Math.max(length, BLOCK_BYTES + PREFIX_BYTES) + PREFIX_BYTES - (to - from);
      int count = (int) Math.min(wanted, stream.unread());
      stored = input.extend((long) to + count);
      stream.read(stored, to, count);
      to += count;
    }
    return length <= to - from;
  }
}
