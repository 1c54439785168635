package dev.gemmgrid.store;

import dev.gemmgrid.store.FilePage.Checksum;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * The block that lists a shard's pages. All threads of an upload wait while it is read, and Java's
 * serialization would take a quarter of the time of the pages themselves.
 */
final class PageList {
  private PageList() {}

  static byte[] write(List<FilePage> pages) {
    var bytes = new ByteArrayOutputStream();
    try (var out = new DataOutputStream(bytes)) {
      FileStamp file = null;
      for (FilePage page : pages) {
        out.writeBoolean(!page.file().equals(file));
        if (!page.file().equals(file)) {
          file = page.file();
          byte[] path = file.path().getBytes(StandardCharsets.UTF_8);
          out.writeInt(path.length);
          out.write(path);
          out.writeLong(file.bytes());
          out.writeLong(file.modifiedNanos());
        }
        out.writeLong(page.start());
        out.write(page.content().toBytes());
        out.writeInt(page.first());
        out.writeInt(page.size());
        Checksum checksum = page.checksum();
        out.writeBoolean(checksum != null);
        if (checksum != null) {
          out.writeInt(checksum.crc());
          out.writeInt(checksum.storedBytes());
          out.writeInt(checksum.openBytes());
          out.writeInt(checksum.openShare());
        }
      }
    } catch (IOException impossible) {
      throw new UncheckedIOException(impossible);
    }
    return bytes.toByteArray();
  }

  static List<FilePage> read(byte[] block) {
    List<FilePage> pages = new ArrayList<>();
    FileStamp file = null;
    for (ByteBuffer in = ByteBuffer.wrap(block); in.hasRemaining(); ) {
      if (in.get() != 0) {
        byte[] path = new byte[in.getInt()];
        in.get(path);
        file = new FileStamp(new String(path, StandardCharsets.UTF_8), in.getLong(), in.getLong());
      }
      pages.add(
          new FilePage(
              Objects.requireNonNull(file),
              in.getLong(),
              new Extents(in),
              in.getInt(),
              in.getInt(),
              in.get() == 0
                  ? null
                  : new Checksum(in.getInt(), in.getInt(), in.getInt(), in.getInt())));
    }
    return pages;
  }
}
