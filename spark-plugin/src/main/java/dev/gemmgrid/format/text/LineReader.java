package dev.gemmgrid.format.text;

import dev.gemmgrid.GemmGridException;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.util.Arrays;

/** Steps through lines that end in LF, CRLF or CR, showing each as a range of one buffer. */
public final class LineReader implements Closeable {
  /** Words a problem with the line that holds an offset. */
  interface Errors {
    GemmGridException at(long offset, String problem);
  }

  public static final int MAX_LINE_BYTES = 64 << 20;

  private static final int LONGEST_TEXT = 1 << 16;

  private final Charset charset;
  private final Errors errors;
  private final InputStream in;
  private final long stop;
  private byte[] buffer = new byte[1 << 16];
  private long bufferOffset;
  private int filled;
  private boolean drained;
  private int start;
  private int end;
  private int next;

  /** Reads the lines that start before {@code stop}, from a stream that is at {@code offset}. */
  LineReader(Charset charset, Errors errors, InputStream in, long offset, long stop) {
    this.charset = charset;
    this.errors = errors;
    this.in = in;
    this.bufferOffset = offset;
    this.stop = stop;
  }

  /** Moves to the next line, if there is one. */
  public boolean next() throws IOException {
    start = next;
    return nextOffset() < stop && extend();
  }

  /** Makes the next line part of this one, with the break between them, if there is one. */
  public boolean extend() throws IOException {
    int at = findBreak(next);
    // A CR at the end of the buffer may be half of a CRLF.
    while (!drained && (at == filled || (at == filled - 1 && buffer[at] == '\r'))) {
      at = findBreak(at - refill());
    }
    if (next == filled) {
      return false;
    }
    boolean pair = at + 1 < filled && buffer[at] == '\r' && buffer[at + 1] == '\n';
    end = at;
    next = Math.min(filled, at + (pair ? 2 : 1));
    return true;
  }

  public byte[] buffer() {
    return buffer;
  }

  public int start() {
    return start;
  }

  public int end() {
    return end;
  }

  public long offset() {
    return bufferOffset + start;
  }

  public long nextOffset() {
    return bufferOffset + next;
  }

  /** The line, or its start and three dots if it is long. */
  public String text() {
    int length = Math.min(end - start, LONGEST_TEXT);
    return new String(buffer, start, length, charset) + (length < end - start ? "..." : "");
  }

  /** The line's first byte that is not a space or a tab, or -1 if it is blank. */
  public int firstSymbol() {
    for (int at = start; at < end; at++) {
      if (buffer[at] != ' ' && buffer[at] != '\t') {
        return buffer[at] & 0xff;
      }
    }
    return -1;
  }

  public GemmGridException error(String problem) {
    return errors.at(offset(), problem);
  }

  @Override
  public void close() throws IOException {
    in.close();
  }

  private int findBreak(int from) {
    return EightBytes.find(buffer, from, filled, (byte) '\n', (byte) '\r');
  }

  /** Reads more, and returns how far the current line has moved to make room. */
  private int refill() throws IOException {
    int shift = start;
    if (shift > 0) {
      System.arraycopy(buffer, shift, buffer, 0, filled - shift);
      bufferOffset += shift;
      filled -= shift;
      next -= shift;
      end -= shift;
      start = 0;
    } else if (filled == MAX_LINE_BYTES) {
      throw error(
          "the line is longer than the limit of %d MiB. Use .npy or Parquet for rows this wide."
              .formatted(MAX_LINE_BYTES >> 20));
    } else if (filled == buffer.length) {
      buffer = Arrays.copyOf(buffer, 2 * filled);
    }
    int count = in.read(buffer, filled, buffer.length - filled);
    drained = count < 0;
    filled += Math.max(count, 0);
    return shift;
  }
}
