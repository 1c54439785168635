package dev.gemmgrid.store;

import org.jspecify.annotations.Nullable;

/**
 * The values of one page of a local file: {@code size} bytes of its content, from {@code first} on.
 *
 * @param start where in the file the page is stored
 * @param checksum null if the page has none, or if it has been verified
 */
public record FilePage(
    FileStamp file, long start, Extents content, int first, int size, @Nullable Checksum checksum) {

  /**
   * The CRC-32 of a page as it is stored.
   *
   * @param openBytes how many of the stored bytes have not been read yet
   * @param openShare the {@link CrcShares share} that those must have
   */
  public record Checksum(int crc, int storedBytes, int openBytes, int openShare) {}

  /** A page that had to be decoded. */
  public static FilePage decoded(FileStamp file, byte[] values) {
    return new FilePage(file, 0, new Extents(values), 0, values.length, null);
  }
}
