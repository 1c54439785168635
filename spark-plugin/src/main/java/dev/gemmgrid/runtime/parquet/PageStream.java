package dev.gemmgrid.runtime.parquet;

import static dev.gemmgrid.runtime.parquet.DamageException.check;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.zip.CRC32;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.Util;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;

/**
 * The pages of a column chunk as they are stored. A page costs one read, which also brings the
 * header of the next.
 */
final class PageStream {
  /** A header of a page of numbers has about 100 bytes. */
  private static final int HEADER_BYTES = 4 << 10;

  private final FileBytes file;
  private final Scratch buffer;
  private final long end;
  private long position;

  /** The bytes from {@link #position} on that have been read. */
  private final byte[] ahead = new byte[HEADER_BYTES];

  private int aheadLength;

  PageStream(FileBytes file, ColumnChunkMetaData chunk, Scratch buffer) throws IOException {
    this.file = file;
    this.buffer = buffer;
    this.position = chunk.getStartingPos();
    this.end = position + chunk.getTotalSize();
    this.aheadLength = (int) Math.min(HEADER_BYTES, chunk.getTotalSize());
    file.read(position, ahead, 0, aheadLength);
  }

  /** A page whose body starts its buffer, until the next is read. */
  @SuppressWarnings("ArrayRecordComponent") // A view of a buffer, never compared.
  record Stored(PageHeader header, byte[] body) {}

  Stored next() throws IOException {
    check(position < end, "a column chunk has fewer values than the footer gives");
    var in = new ByteArrayInputStream(ahead, 0, aheadLength);
    PageHeader header;
    try {
      header = Util.readPageHeader(in);
    } catch (IOException | RuntimeException e) {
      throw new DamageException("a page header cannot be parsed", e);
    }
    int known = in.available();
    int headerBytes = aheadLength - known;
    long start = position + headerBytes;
    int size = header.getCompressed_page_size();
    check(size >= 0 && size <= end - start, "a page reaches beyond its column chunk");

    position = start + size;
    aheadLength = (int) Math.min(HEADER_BYTES, end - position);
    byte[] body = buffer.take((long) size + aheadLength);
    System.arraycopy(ahead, headerBytes, body, 0, known);
    file.read(start + known, body, known, size + aheadLength - known);
    System.arraycopy(body, size, ahead, 0, aheadLength);
    verify(header, body);
    return new Stored(header, body);
  }

  private void verify(PageHeader header, byte[] body) {
    if (header.isSetCrc()) {
      var crc = new CRC32();
      crc.update(body, 0, header.getCompressed_page_size());
      check((int) crc.getValue() == header.getCrc(), "a page does not match its checksum");
    } else if (file.skipsChecksums()) {
      throw new NotCopyableException("a file's only checksums are in its .crc file");
    }
  }
}
