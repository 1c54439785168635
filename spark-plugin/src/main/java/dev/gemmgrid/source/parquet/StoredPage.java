package dev.gemmgrid.source.parquet;

import static dev.gemmgrid.source.parquet.DamageException.check;

import dev.gemmgrid.store.CrcShares;
import dev.gemmgrid.store.FilePage;
import java.io.IOException;
import java.util.zip.CRC32;
import org.apache.parquet.format.PageHeader;
import org.jspecify.annotations.Nullable;

/**
 * Walks through a page as it is stored, and takes or skips each byte. What it takes counts towards
 * the page's checksum, and what it skips is left open.
 */
final class StoredPage {
  /** One read then brings a run of short elements. */
  private static final int AHEAD_BYTES = 256;

  final long start;
  final int size;
  private final FileBytes file;
  private final PageHeader header;
  private final Scratch buffer;
  private final CRC32 taken = new CRC32();
  private byte[] bytes;
  private int bufferStart;
  private int bufferEnd;
  private int position;
  private int takenSince;
  private int skippedBytes;
  private int takenShare;

  StoredPage(FileBytes file, long start, PageHeader header, Scratch buffer) {
    this.file = file;
    this.start = start;
    this.size = header.getCompressed_page_size();
    this.header = header;
    this.buffer = buffer;
    this.bytes = buffer.take(0);
  }

  int position() {
    return position;
  }

  int left() {
    return size - position;
  }

  byte[] bytes() {
    return bytes;
  }

  /** Where in {@link #bytes} the next bytes are, as far as there are any. */
  int peek(int length) throws IOException {
    if (position + Math.min(length, left()) > bufferEnd) {
      int count = Math.min(left(), length + AHEAD_BYTES);
      bytes = buffer.take(count);
      read(position, bytes, 0, count);
      bufferStart = position;
      bufferEnd = position + count;
    }
    return position - bufferStart;
  }

  /** As {@link #peek}, and goes on after them. */
  int take(int length) throws IOException {
    requireLeft(length);
    int at = peek(length);
    taken.update(bytes, at, length);
    position += length;
    return at;
  }

  void skip(int length) {
    requireLeft(length);
    takenShare ^= share(taken, takenSince, position - takenSince);
    taken.reset();
    position += length;
    takenSince = position;
    skippedBytes += length;
  }

  /** Takes bytes after all that it has skipped. */
  void takeSkipped(int offset, int length) throws IOException {
    byte[] part = new byte[length];
    read(offset, part, 0, length);
    var crc = new CRC32();
    crc.update(part);
    takenShare ^= share(crc, offset, length);
    skippedBytes -= length;
  }

  /** Reads any bytes, which do not count. */
  void read(int from, byte[] target, int offset, int length) throws IOException {
    file.read(start + from, target, offset, length);
  }

  /** What is left to verify, at the page's end. */
  FilePage.@Nullable Checksum checksum() {
    if (!header.isSetCrc()) {
      return null;
    }
    skip(0);
    int open = CrcShares.of(header.getCrc(), size, 0) ^ takenShare;
    check(skippedBytes > 0 || open == 0, "a page does not match its checksum");
    return skippedBytes > 0
        ? new FilePage.Checksum(header.getCrc(), size, skippedBytes, open)
        : null;
  }

  private int share(CRC32 crc, int offset, int length) {
    return CrcShares.of(crc.getValue(), length, size - offset - length);
  }

  private void requireLeft(int length) {
    check(length >= 0 && length <= left(), "a page is too short for its content");
  }
}
