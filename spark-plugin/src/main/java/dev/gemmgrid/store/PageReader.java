package dev.gemmgrid.store;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.store.FilePage.Checksum;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;

/**
 * Reads any parts of one page, on any threads. If they add up to the page, as they usually do, its
 * checksum is verified from the bytes that have just come into a core's cache.
 */
final class PageReader {
  private static final int VERIFY_BYTES = 64 << 10;

  final FilePage page;
  private volatile boolean used;
  private volatile boolean verified;
  private long bytesRead;
  private int shareRead;

  PageReader(FilePage page) {
    this.page = page;
    this.verified = page.checksum() == null;
  }

  /** Puts some of the page's values at the target's position. */
  void read(int from, int length, ByteBuffer target, OpenFile files) throws IOException {
    if (!used) {
      used = true;
    }
    Extents.Visitor<IOException> copy =
        new Extents.Visitor<>() {
          @Override
          public void kept(byte[] bytes, int offset, int count) {
            target.put(bytes, offset, count);
          }

          @Override
          public void stored(int offset, int count) throws IOException {
            ByteBuffer part = target.slice(target.position(), count);
            files.read(page.file(), page.start() + offset, part);
            target.position(target.position() + count);
            tally(offset, part.flip());
          }
        };
    page.content().forEach(page.first() + from, length, copy);
  }

  boolean isUsed() {
    return used;
  }

  boolean isVerified() {
    return verified;
  }

  /** Reads the page once more, in one piece. */
  void verify() throws IOException {
    Checksum checksum = page.checksum();
    if (checksum == null) {
      return;
    }
    var crc = new CRC32();
    ByteBuffer bytes = ByteBuffer.allocate(VERIFY_BYTES);
    try (var files = new OpenFile()) {
      for (long done = 0; done < checksum.storedBytes(); done += VERIFY_BYTES) {
        bytes.clear().limit((int) Math.min(VERIFY_BYTES, checksum.storedBytes() - done));
        files.read(page.file(), page.start() + done, bytes);
        crc.update(bytes.flip());
      }
    }
    if ((int) crc.getValue() != checksum.crc()) {
      page.file().requireUnchanged();
      throw new GemmGridException(
          "file:%s is damaged or truncated: a page does not match its checksum."
              .formatted(page.file().path()));
    }
  }

  private void tally(int offset, ByteBuffer bytes) {
    Checksum checksum = page.checksum();
    if (verified || checksum == null) {
      return;
    }
    int length = bytes.remaining();
    var crc = new CRC32();
    crc.update(bytes);
    int share = CrcShares.of(crc.getValue(), length, checksum.storedBytes() - offset - length);
    synchronized (this) {
      bytesRead += length;
      shareRead ^= share;
      if (bytesRead == checksum.openBytes() && shareRead == checksum.openShare()) {
        verified = true;
      }
    }
  }
}
