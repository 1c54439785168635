package dev.gemmgrid.source.parquet;

import static dev.gemmgrid.source.parquet.DamageException.check;

import dev.gemmgrid.store.Extents;
import dev.gemmgrid.store.FilePage;
import dev.gemmgrid.store.FileStamp;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Finds where a page's content lies in its file, without reading it. Snappy cannot shorten numbers
 * of full precision, and stores them as they are, with a tag before each 64 KiB.
 */
final class PageMap implements Body.Source {
  /** A shorter stretch is kept, since that costs less than a read of its own. */
  static final int SHORTEST_STORED_BYTES = 4 << 10;

  /** A stream with more elements than one in so many bytes is faster to decompress. */
  private static final int BYTES_AN_ELEMENT = 512;

  private static final int BLOCK_BYTES = SnappyBlocks.BLOCK_BYTES;
  private static final byte[] ZEROS = new byte[128];
  private static final String UNDECODABLE = "a page cannot be decompressed";

  private final StoredPage stored;
  private final int size;
  private final Scratch window;
  private final Extents content = new Extents();
  private int given;

  private PageMap(StoredPage stored, int size, Scratch window) {
    this.stored = stored;
    this.size = size;
    this.window = window;
  }

  /**
   * Null if the page is better decoded.
   *
   * @param size of its content
   * @param plainBytes how much of that comes first and as it is; the rest is a Snappy stream
   */
  static @Nullable PageMap of(StoredPage stored, int size, int plainBytes, Scratch window)
      throws IOException {
    check(plainBytes >= 0 && plainBytes <= size, "a page is too short for its content");
    var map = new PageMap(stored, size, window);
    if (!map.walkPlain(plainBytes) || (plainBytes < size && !map.walkSnappy())) {
      return null;
    }
    check(stored.left() == 0, "a page does not have the size that its header gives");
    return map;
  }

  @Override
  public byte[] window() {
    return window.take(0);
  }

  @Override
  public int appendAt(int offset) throws IOException {
    int length = Math.min(size - given, Math.max(BYTES_AN_ELEMENT, offset));
    read(given, window.extend((long) offset + length), offset, length);
    given += length;
    return length;
  }

  /** The page whose values are {@code length} bytes that start {@code left} before its end. */
  FilePage values(FileStamp file, int left, int length) throws IOException {
    Extents.Visitor<IOException> neverReadAgain =
        new Extents.Visitor<>() {
          @Override
          public void kept(byte[] bytes, int offset, int count) {}

          @Override
          public void stored(int offset, int count) throws IOException {
            stored.takeSkipped(offset, count);
          }
        };
    int first = size - left;
    content.forEach(0, first, neverReadAgain);
    content.forEach(first + length, left - length, neverReadAgain);
    return new FilePage(file, stored.start, content, first, length, stored.checksum());
  }

  /** False if samples find many zeros, which slabs would leave out. */
  private boolean walkPlain(int length) throws IOException {
    int blocksOfZeros = 0;
    while (content.size() < length) {
      int block = Math.min(BLOCK_BYTES, length - content.size());
      if (block >= SHORTEST_STORED_BYTES) {
        int at = stored.peek(ZEROS.length);
        int end = at + Math.min(ZEROS.length, stored.left());
        blocksOfZeros += Arrays.equals(stored.bytes(), at, end, ZEROS, 0, ZEROS.length) ? 1 : 0;
      }
      addLiteral(block);
    }
    return blocksOfZeros <= length / BLOCK_BYTES / 4;
  }

  private boolean walkSnappy() throws IOException {
    byte[] expected = new byte[SnappyTag.MOST_BYTES];
    int first = SnappyTag.putLength(size - content.size(), expected, expected.length);
    int at = stored.take(expected.length - first);
    if (!Arrays.equals(
        expected, first, expected.length, stored.bytes(), at, at + expected.length - first)) {
      return false;
    }
    int streamStart = content.size();
    for (int elements = 0; content.size() < size; elements++) {
      if (elements > size / BYTES_AN_ELEMENT) {
        return false;
      }
      at = stored.peek(SnappyTag.MOST_BYTES);
      byte[] tag = stored.bytes();
      long length = SnappyTag.length(tag, at);
      check(length <= size - content.size(), UNDECODABLE);
      stored.take(SnappyTag.size(tag, at));
      if (SnappyTag.isLiteral(tag, at)) {
        addLiteral((int) length);
      } else {
        long distance = SnappyTag.distance(tag, at);
        check(distance > 0 && distance <= content.size() - streamStart, UNDECODABLE);
        addRepeat((int) length, (int) distance);
      }
    }
    return true;
  }

  private void addLiteral(int length) throws IOException {
    if (length < SHORTEST_STORED_BYTES) {
      int at = stored.take(length);
      content.addKept(stored.bytes(), at, length);
      return;
    }
    // In blocks, so that each is still in a core's cache for its checksum.
    for (int done = 0; done < length; done += BLOCK_BYTES) {
      content.addStored(stored.position() + done, Math.min(BLOCK_BYTES, length - done));
    }
    stored.skip(length);
  }

  private void addRepeat(int length, int distance) throws IOException {
    byte[] bytes = new byte[SnappyTag.LONGEST_REPEAT];
    read(content.size() - distance, bytes, 0, Math.min(length, distance));
    for (int at = distance; at < length; at++) {
      bytes[at] = bytes[at - distance];
    }
    content.addKept(bytes, 0, length);
  }

  private void read(int from, byte[] target, int offset, int length) throws IOException {
    content.forEach(
        from,
        length,
        new Extents.Visitor<IOException>() {
          private int at = offset;

          @Override
          public void kept(byte[] bytes, int start, int count) {
            System.arraycopy(bytes, start, target, at, count);
            at += count;
          }

          @Override
          public void stored(int start, int count) throws IOException {
            stored.read(start, target, at, count);
            at += count;
          }
        });
  }
}
